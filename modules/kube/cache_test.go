package kube

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"orchd/modules/kube/kubetest"
)

func names(pods iter.Seq[*pod]) string {
	var all []string
	for p := range pods {
		all = append(all, p.name)
	}
	slices.Sort(all)
	return strings.Join(all, " ")
}

// eventually waits until what describe makes of the cache is as wanted.
func eventually(t *testing.T, client *Client, want string, describe func(*clusterView) string) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	must(t, Poll(ctx, ignore, func(ctx context.Context) error {
		var got string
		if err := client.cached(ctx, func(v *clusterView) { got = describe(v) }); err != nil || got == want {
			return err
		}
		return fmt.Errorf("the cache has %q, want %q", got, want)
	}))
}

func onW1(v *clusterView) string { return names(v.pods.on("w1")) }

func TestWorkOnManyNodesWatchesOnlyIfThatIsAllowed(t *testing.T) {
	for name, c := range map[string]struct {
		nodes   int
		denied  []string
		watches bool
	}{
		"many":   {fewNodes + 1, nil, true},
		"few":    {fewNodes, nil, false},
		"denied": {fewNodes + 1, []string{"poddisruptionbudgets"}, false},
	} {
		cluster := kubetest.New(t, "w1")
		cluster.AddPods(kubetest.Pod("web-1", "w1"))
		cluster.With(func(o *kubetest.Objects) { o.Denied = c.denied })
		client := connect(t, cluster)
		client.WatchIfAllowed(t.Context(), func() int { return c.nodes })
		pods, err := client.PodsOn(t.Context(), "w1")
		if watches := cluster.Count("WATCH") > 0; err != nil || len(pods) != 1 || watches != c.watches {
			t.Errorf("%s: watches is %v, with the pods %v and the error %v", name, watches, pods, err)
		}
	}
}

func TestCacheFollowsTheClusterFromOneList(t *testing.T) {
	cluster := kubetest.New(t, "w1", "w2")
	for _, name := range []string{"a", "b", "c", "d", "e"} {
		cluster.AddPods(kubetest.Pod(name, "w1"))
	}
	cluster.With(func(o *kubetest.Objects) { o.Budgets = append(o.Budgets, kubetest.Budget("web", "1", "")) })
	client := connect(t, cluster)
	if n := cluster.Count(""); n != 0 {
		t.Fatalf("%d requests before the first use", n)
	}
	describe := func(v *clusterView) string {
		budgets := v.budgets["default"]
		return fmt.Sprint(onW1(v), "|", names(v.pods.on("w2")), "|", names(v.pods.in("default")), "|",
			len(v.nodes), v.nodes["w1"].Cordoned, budgets, budgets[len(budgets)-1].status.DisruptionsAllowed)
	}
	eventually(t, client, "a b c d e||a b c d e|2 false [default/web] 0", describe)

	cluster.With(func(o *kubetest.Objects) {
		o.Pods = append(o.Pods[2:], kubetest.Pod("a", "w2"))
		o.Nodes["w1"].Spec.Unschedulable = true
		delete(o.Nodes, "w2")
		o.Budgets[0].Status.DisruptionsAllowed = 2
		o.Budgets = append(o.Budgets, kubetest.Budget("db", "1", ""))
	})
	eventually(t, client, "c d e|a|a c d e|1 true [default/db default/web] 2", describe)
	if pages := cluster.Count("GET /api/v1/pods"); pages != 2 {
		t.Errorf("%d requests for a list of two pages", pages)
	}
}

func TestCacheFailsOverWithoutANewList(t *testing.T) {
	cluster := kubetest.New(t, "w1")
	cluster.AddPods(kubetest.Pod("a", "w1"))
	client := connect(t, cluster)
	client.AddAPIServers(cluster.Serve(cluster).Listener.Addr().String())
	eventually(t, client, "a", onW1)

	kubetest.Stop(cluster.Home)
	cluster.AddPods(kubetest.Pod("b", "w1"))
	eventually(t, client, "a b", onW1)
	if lists := cluster.Count("GET /api/v1/pods"); lists != 1 {
		t.Errorf("%d lists", lists)
	}
}

func TestCacheAdmitsAnOutageAndCatchesUp(t *testing.T) {
	cluster := kubetest.New(t, "w1")
	cluster.AddPods(kubetest.Pod("a", "w1"))
	client := connect(t, cluster)
	eventually(t, client, "a", onW1)

	cluster.With(func(o *kubetest.Objects) {
		o.Intercept = func(*http.Request) int { return http.StatusServiceUnavailable }
	})
	cluster.Home.CloseClientConnections()
	var err error
	for err == nil {
		err = client.cached(t.Context(), func(*clusterView) {})
		time.Sleep(time.Millisecond)
	}
	if !errors.Is(err, ErrStale) {
		t.Fatal(err)
	}

	cluster.Compact()
	cluster.With(func(o *kubetest.Objects) { o.Pods[0], o.Intercept = kubetest.Pod("b", "w1"), nil })
	eventually(t, client, "b", onW1)
}

func TestWaitsListPodsWhileAWatchIsBroken(t *testing.T) {
	cluster := kubetest.New(t, "w1")
	cluster.AddPods(kubetest.Pod("web-1", "w1"))
	cluster.With(func(o *kubetest.Objects) {
		o.Intercept = func(r *http.Request) int {
			if r.URL.Query().Has("watch") {
				return http.StatusBadGateway
			}
			return 0
		}
	})
	client := connect(t, cluster)
	client.WatchIfAllowed(t.Context(), func() int { return fewNodes + 1 })
	on, err := client.PodsOn(t.Context(), "w1")
	if err != nil || len(on) != 1 {
		t.Fatalf("got %v, %v", on, err)
	}
	if of, err := client.PodsOf(t.Context(), on[0].Owner); err != nil || len(of[on[0].Owner]) != 1 {
		t.Errorf("got %v, %v", of, err)
	}
}

func TestCacheSaysWhatItMayNotWatch(t *testing.T) {
	cluster := kubetest.New(t, "w1")
	cluster.With(func(o *kubetest.Objects) {
		o.Intercept = func(r *http.Request) int {
			if r.URL.Query().Has("watch") && r.URL.Path == "/api/v1/pods" {
				return http.StatusForbidden
			}
			return 0
		}
	})
	err := connect(t, cluster).cached(t.Context(), func(*clusterView) { t.Error("the view was handed out") })
	wantError(t, err, "out of date", "watching pods", "Forbidden")
}
