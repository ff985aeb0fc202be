package kube

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"orchd/modules/abridge"
	"orchd/modules/kubeadm/layout"
)

// AddAPIServers names servers to fail over to, each as host or host:port.
// Where the kubeconfig names one of the hosts, the others are taken to have its port.
func (c *Client) AddAPIServers(addresses ...string) {
	port := layout.APIServerPort
	if home := c.servers.home; slices.Contains(addresses, home.Hostname()) {
		port = cmp.Or(home.Port(), "443")
	}
	for _, address := range addresses {
		if address == "" {
			continue
		}
		if _, _, err := net.SplitHostPort(address); err != nil {
			address = net.JoinHostPort(address, port)
		}
		c.servers.add(address)
	}
}

// APIServers returns the host:port of each control plane's own API server, by Node name.
func (c *Client) APIServers(ctx context.Context) (map[string]string, error) {
	nodes, err := c.listNodes(ctx, layout.ControlPlaneLabel)
	if err != nil {
		return nil, err
	}
	return c.learnAPIServers(ctx, nodes)
}

func usualAPIServers(nodes []Node) map[string]string {
	servers := map[string]string{}
	for _, node := range nodes {
		if node.ControlPlane && node.Address != "" {
			servers[node.Name] = net.JoinHostPort(node.Address, layout.APIServerPort)
		}
	}
	return servers
}

func (c *Client) learnAPIServers(ctx context.Context, nodes []Node) (map[string]string, error) {
	servers := usualAPIServers(nodes)
	list, options := c.api.CoreV1().Pods(metav1.NamespaceSystem).List, metav1.ListOptions{LabelSelector: "component=kube-apiserver"}
	err := eachPage(ctx, list, options, func(page *corev1.PodList) {
		for i := range page.Items {
			node, endpoint := page.Items[i].Spec.NodeName, page.Items[i].Annotations[layout.EndpointAnnotation]
			if servers[node] != "" && endpoint != "" {
				servers[node] = endpoint
			}
		}
	})
	if err != nil {
		return nil, fmt.Errorf("listing the API servers' pods: %w", err)
	}
	c.AddAPIServers(slices.Sorted(maps.Values(servers))...)
	return servers, nil
}

// A Dialer opens a TCP connection from somewhere else than the admin node.
type Dialer func(ctx context.Context, address string) (net.Conn, error)

// ProbeAPIServer asks the server at address, and no other, for a path such as /readyz.
// Where it cannot be reached directly, it is reached through tunnel.
func (c *Client) ProbeAPIServer(ctx context.Context, address, path string, tunnel Dialer) error {
	url := "https://" + address + path
	var refusal error
	if !c.servers.pinned.Load() {
		if refusal = (prober{base: c.servers.base, config: c.config}).reach(ctx, url, tunnel); !c.servers.suggestsProxy(refusal) {
			return refusal
		}
	}
	anonymous, err := c.anonymousProber(ctx)
	if err != nil {
		return cmp.Or(refusal, err)
	}
	if err = anonymous.reach(ctx, url, tunnel); err == nil {
		c.servers.pin()
	}
	return err
}

// ReadAPIServer returns what the server at address, and no other, has at a path such as /metrics.
func (c *Client) ReadAPIServer(ctx context.Context, address, path string, tunnel Dialer) ([]byte, error) {
	if c.servers.pinned.Load() {
		return nil, errors.New("the kubeconfig's credentials are only for the proxy that it names")
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	var body bytes.Buffer
	err := prober{c.servers.base, c.config, &body}.reach(ctx, "https://"+address+path, tunnel)
	return body.Bytes(), err
}

// reach probes directly, and else through the tunnel.
func (p prober) reach(ctx context.Context, url string, tunnel Dialer) error {
	reached, direct := p.probe(ctx, url, nil)
	if reached || ctx.Err() != nil {
		return direct
	}
	if reached, tunnelled := p.probe(ctx, url, tunnel); reached {
		return tunnelled
	}
	return direct
}

// ProbeHome asks the kubeconfig's server for a path, without failing over.
func (c *Client) ProbeHome(ctx context.Context, path string) error {
	_, err := prober{base: c.servers.base, config: c.config}.probe(ctx, c.servers.home.JoinPath(path).String(), nil)
	return err
}

// A prober is a way to connect, with credentials.
type prober struct {
	base   *http.Transport
	config *rest.Config
	// body, if set, gets that of a good answer.
	body io.Writer
}

// anonymousProber is for where the credentials are for the kubeconfig's server alone.
// If that is a proxy, the API servers' CA is another: the one that the cluster publishes.
func (c *Client) anonymousProber(ctx context.Context) (prober, error) {
	anonymous := &rest.Config{UserAgent: c.config.UserAgent}
	var err error
	if anonymous.Insecure = c.config.Insecure; !anonymous.Insecure {
		if _, anonymous.CAData, err = c.PublishedAccess(ctx); err != nil {
			return prober{}, err
		}
	}
	base := c.servers.base.Clone()
	base.TLSClientConfig, err = rest.TLSConfigFor(anonymous)
	return prober{base: base, config: anonymous}, err
}

// probe uses a new connection, since an old one through a balancer proves nothing about the next.
func (p prober) probe(ctx context.Context, url string, dial Dialer) (reached bool, err error) {
	transport := p.base.Clone()
	transport.DisableKeepAlives, transport.ResponseHeaderTimeout = true, 0
	if dial != nil {
		transport.Proxy, transport.DialContext = nil, dial.dialContext
	}
	authenticated, err := rest.HTTPWrappersForConfig(p.config, transport)
	if err != nil {
		return false, err
	}
	reached, err = get(ctx, authenticated, url, p.body)
	if untrusted(err) {
		return true, Hopeless(err)
	}
	return reached, err
}

func (d Dialer) dialContext(ctx context.Context, _, address string) (net.Conn, error) {
	return d(ctx, address)
}

func get(ctx context.Context, transport http.RoundTripper, url string, body io.Writer) (reached bool, err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return false, err
	}
	response, err := transport.RoundTrip(request)
	if err != nil {
		return false, fmt.Errorf("%s: %w", url, err)
	}
	if response.StatusCode != http.StatusOK {
		return true, fmt.Errorf("%s: %w", url, badAnswer(response))
	}
	defer response.Body.Close()
	if body != nil {
		_, err = io.Copy(body, response.Body)
	}
	// Hanging up may itself make a server that was silent end its reply as if all were well.
	if err == nil && ctx.Err() != nil {
		return false, fmt.Errorf("%s: %w", url, ctx.Err())
	}
	return true, err
}

// badAnswer closes the response, and describes it by its status and the checks that it lists as failed.
func badAnswer(response *http.Response) error {
	body, _ := io.ReadAll(io.LimitReader(response.Body, 16<<10)) // the status will do without it
	_ = response.Body.Close()
	parts := []string{response.Status}
	for line := range strings.Lines(string(body)) {
		if check, failed := strings.CutPrefix(line, "[-]"); failed {
			parts = append(parts, strings.TrimSpace(check))
		}
	}
	return fmt.Errorf("answered %s", abridge.Join(parts, "; "))
}
