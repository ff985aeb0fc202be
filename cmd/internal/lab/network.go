//go:build e2e

package lab

import (
	"context"
	"fmt"
	"net"
	"net/http"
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

// dial connects from the admin host's network namespace. A socket stays in the one it was made in.
func dial(ctx context.Context, network, address string) (conn net.Conn, err error) {
	namespace, err := os.Open(adminNetwork)
	if err != nil {
		return nil, err
	}
	defer namespace.Close()
	done := make(chan struct{})
	go func() {
		defer close(done)
		// Never unlocked, so that the thread ends with this goroutine and serves no other.
		runtime.LockOSThread()
		if err = unix.Setns(int(namespace.Fd()), unix.CLONE_NEWNET); err == nil {
			conn, err = new(net.Dialer).DialContext(ctx, network, address)
		}
	}()
	<-done
	return conn, err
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
