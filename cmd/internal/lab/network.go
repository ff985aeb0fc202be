//go:build e2e

package lab

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"time"

	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"
)

// adminNetwork is the admin host's. Dial the lab only through it, or by a command under `kubelab run`.
const adminNetwork namespace = "/run/netns/kubelab-admin"

// Address returns the IP address of a host, such as cp1.
func Address(host string) string {
	for format, base := range map[string]int{"cp%d": 10, "worker%d": 20, "spare%d": 200} {
		var n int
		if _, err := fmt.Sscanf(host, format, &n); err == nil {
			return fmt.Sprintf("10.77.0.%d", base+n)
		}
	}
	panic("kubelab has no host named " + host)
}

// Serve starts a web server on the admin host's loopback, where orchd reaches it.
func (l *Lab) Serve(handler http.HandlerFunc) *httptest.Server {
	l.t.Helper()
	return l.ServeAt("127.0.0.1:0", handler)
}

// ServeAt starts a web server on an address of the admin host's.
func (l *Lab) ServeAt(address string, handler http.HandlerFunc) *httptest.Server {
	l.t.Helper()
	listener, err := inside(adminNetwork, func() (net.Listener, error) { return net.Listen("tcp", address) })
	l.must(err)
	server := &httptest.Server{Listener: listener, Config: &http.Server{Handler: handler}}
	server.Start()
	l.t.Cleanup(server.Close)
	return server
}

func (l *Lab) connect() {
	config, err := clientcmd.BuildConfigFromFlags("", l.Path("admin/kubeconfig"))
	l.must(err)
	config.Dial, config.Timeout, config.QPS = adminNetwork.dial, 10*time.Second, -1
	config.Proxy = func(*http.Request) (*url.URL, error) { return nil, nil }
	l.API, err = kubernetes.NewForConfig(config)
	l.must(err)
}

// KubeconfigFor returns the path of a kubeconfig that names one control plane, not the balancer.
func (l *Lab) KubeconfigFor(host string) string {
	l.t.Helper()
	config, err := clientcmd.LoadFromFile(l.Path("admin/kubeconfig"))
	l.must(err)
	for _, cluster := range config.Clusters {
		cluster.Server = "https://" + Address(host) + ":6443"
	}
	path := l.t.TempDir() + "/kubeconfig"
	l.must(clientcmd.WriteToFile(*config, path))
	return path
}
