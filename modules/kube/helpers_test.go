package kube

import (
	"context"
	"strings"
	"testing"
	"time"

	"orchd/modules/kube/kubetest"
)

func connect(t *testing.T, cluster *kubetest.Cluster) *Client {
	t.Helper()
	return connectTo(t, cluster, cluster.Home.URL)
}

func connectTo(t *testing.T, cluster *kubetest.Cluster, url string) *Client {
	t.Helper()
	client, err := Connect(Options{Kubeconfig: cluster.Kubeconfig(url)})
	must(t, err)
	t.Cleanup(client.Close)
	client.timing.renew, client.timing.watch = 20*time.Millisecond, 100*time.Millisecond
	return client
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Fatalf("got error %v, want one with %q", err, part)
		}
	}
}

func ignore(string) {}

// untilWaiting returns a context that ends at the first call of waiting.
func untilWaiting(t *testing.T) (ctx context.Context, waiting func(string)) {
	ctx, cancel := context.WithCancel(t.Context())
	t.Cleanup(cancel)
	return ctx, func(string) { cancel() }
}
