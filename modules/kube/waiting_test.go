package kube

import (
	"net/http"
	"strings"
	"testing"

	"orchd/modules/kube/kubetest"
)

func TestTheTaintLastsUntilTheUncordonAndReturnsAfterASweep(t *testing.T) {
	t.Parallel()
	cluster := kubetest.New(t, "w1", "w2")
	cluster.With(func(o *kubetest.Objects) {
		o.Intercept = func(r *http.Request) int {
			if strings.HasSuffix(r.URL.Path, "/deployments") {
				return http.StatusForbidden
			}
			return 0
		}
	})
	client := connect(t, cluster)
	both := func() []string { return []string{"w1", "w2"} }
	want := func(when string, w1, w2 bool) {
		t.Helper()
		if a, b := trimNode(cluster.Node("w1")).waiting(), trimNode(cluster.Node("w2")).waiting(); a != w1 || b != w2 {
			t.Errorf("%s: tainted %t and %t, want %t and %t", when, a, b, w1, w2)
		}
	}
	must(t, client.TaintWaiting(t.Context(), both))
	must(t, client.Cordon(t.Context(), "w1", "run", false))
	want("in flight", true, true)
	must(t, client.Uncordon(t.Context(), "w1"))
	want("put back", false, true)
	must(t, client.Sweep(t.Context()))
	want("swept", false, false)
	must(t, client.TaintWaiting(t.Context(), both))
	want("going on", false, true)
}
