// Package kubetest is a small Kubernetes API over TLS, for tests of package kube and its users.
package kubetest

import (
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
)

// Objects are the content of a Cluster.
type Objects struct {
	Nodes      map[string]*corev1.Node
	Pods       []corev1.Pod
	Budgets    []policyv1.PodDisruptionBudget
	DaemonSets []appsv1.DaemonSet
	// CSIClaims maps the name of a claim to the handle of its volume, of the driver "disk".
	CSIClaims map[string]string
	Lease     *coordinationv1.Lease
	// Evictions holds the evictions that were granted.
	Evictions []policyv1.Eviction
	// Denied holds the resources for which access reviews say no.
	Denied []string
	// Requests holds "METHOD path" of every request. A watch has the method WATCH.
	Requests []string

	// Intercept, if set, sees each request first, and may answer it with a status other than 0.
	Intercept func(*http.Request) int
	// Evict, if set, decides on evictions in the same way. A granted pod is removed, unless Lingers.
	Evict   func(*corev1.Pod) int
	Lingers bool
}

// A Cluster serves Objects.
type Cluster struct {
	// Home is the server that the kubeconfig names.
	Home *httptest.Server

	t       testing.TB
	mu      sync.Mutex
	objects Objects
	version int
	moments map[string]moment
	// changed is closed and replaced whenever the objects may have changed.
	changed chan struct{}
}

// New starts a cluster with the given Nodes, all Ready in the boot "boot-1".
func New(t testing.TB, nodes ...string) *Cluster {
	c := &Cluster{t: t, objects: Objects{Nodes: map[string]*corev1.Node{}}, moments: map[string]moment{}, changed: make(chan struct{})}
	for _, name := range nodes {
		c.objects.Nodes[name] = newNode(name)
	}
	c.Home = c.Serve(c)
	return c
}

// Serve starts another server that the kubeconfig's CA vouches for.
func (c *Cluster) Serve(handler http.Handler) *httptest.Server {
	server := httptest.NewUnstartedServer(handler)
	server.EnableHTTP2 = true
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	c.t.Cleanup(func() { Stop(server) })
	return server
}

// Stop ends a server at once.
func Stop(server *httptest.Server) {
	_ = server.Listener.Close() // or a watch would come straight back, and Close wait for it
	server.CloseClientConnections()
	server.Close()
}

// Kubeconfig writes a kubeconfig for the server at url, and returns its path.
func (c *Cluster) Kubeconfig(url string) string {
	ca := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: c.Home.Certificate().Raw})
	text := fmt.Sprintf(`{current-context: test, contexts: [{name: test, context: {cluster: test, user: test}}],
users: [{name: test, user: {token: test}}], clusters: [{name: test, cluster: {server: %q, certificate-authority-data: %s}}]}`,
		url, base64.StdEncoding.EncodeToString(ca))
	path := filepath.Join(c.t.TempDir(), "kubeconfig")
	if err := os.WriteFile(path, []byte("---\n"+text), 0o600); err != nil {
		c.t.Fatal(err)
	}
	return path
}

// With lets a test read or change the objects. The hooks may keep the pointer.
func (c *Cluster) With(use func(*Objects)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	defer c.announce()
	use(&c.objects)
}

// Node returns a copy of a Node.
func (c *Cluster) Node(name string) (node *corev1.Node) {
	c.With(func(o *Objects) { node = o.Nodes[name].DeepCopy() })
	return node
}

// Count says how many requests began with prefix, such as "PATCH /api/v1/nodes".
func (c *Cluster) Count(prefix string) (n int) {
	c.With(func(o *Objects) {
		n = len(slices.DeleteFunc(slices.Clone(o.Requests), func(r string) bool { return !strings.HasPrefix(r, prefix) }))
	})
	return n
}

// AddPods adds pods.
func (c *Cluster) AddPods(pods ...corev1.Pod) {
	c.With(func(o *Objects) { o.Pods = append(o.Pods, pods...) })
}

// AddControlPlane adds a control plane whose own API server is at address.
func (c *Cluster) AddControlPlane(name, address string) {
	c.With(func(o *Objects) {
		o.Nodes[name] = newNode(name)
		o.Nodes[name].Labels["node-role.kubernetes.io/control-plane"] = ""
	})
	for _, component := range []string{"kube-apiserver", "kube-scheduler", "kube-controller-manager"} {
		c.AddPods(Pod(component+"-"+name, name, Mirror, func(p *corev1.Pod) {
			p.Namespace, p.Labels["component"] = "kube-system", component
			p.Annotations["kubeadm.kubernetes.io/kube-apiserver.advertise-address.endpoint"] = address
		}))
	}
}
