//go:build e2e

package lab

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"runtime"
	"time"

	"golang.org/x/sys/unix"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"
)

const adminNetwork = "/run/netns/kubelab-admin"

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

func dial(ctx context.Context, network, address string) (net.Conn, error) {
	return onAdminHost(func() (net.Conn, error) { return new(net.Dialer).DialContext(ctx, network, address) })
}

// Serve starts a web server on the admin host's loopback, where orchd reaches it.
func (l *Lab) Serve(handler http.HandlerFunc) *httptest.Server {
	l.t.Helper()
	listener, err := onAdminHost(func() (net.Listener, error) { return net.Listen("tcp", "127.0.0.1:0") })
	l.must(err)
	server := &httptest.Server{Listener: listener, Config: &http.Server{Handler: handler}}
	server.Start()
	l.t.Cleanup(server.Close)
	return server
}

// onAdminHost opens a socket in the admin host's network namespace. A socket stays in the one it was made in.
func onAdminHost[T any](open func() (T, error)) (socket T, err error) {
	namespace, err := os.Open(adminNetwork)
	if err != nil {
		return socket, err
	}
	defer namespace.Close()
	done := make(chan struct{})
	go func() {
		defer close(done)
		// Never unlocked, so that the thread ends with this goroutine and serves no other.
		runtime.LockOSThread()
		if err = unix.Setns(int(namespace.Fd()), unix.CLONE_NEWNET); err == nil {
			socket, err = open()
		}
	}()
	<-done
	return socket, err
}

func (l *Lab) connect() {
	config, err := clientcmd.BuildConfigFromFlags("", l.Path("admin/kubeconfig"))
	l.must(err)
	config.Dial, config.Timeout, config.QPS = dial, 10*time.Second, -1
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
