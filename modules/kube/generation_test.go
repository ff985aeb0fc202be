package kube

import (
	"errors"
	"net/http"
	"strings"
	"testing"

	"orchd/modules/kube/kubetest"
)

func generation(lease *Lease) int64 {
	generation, _, _ := lease.Generation()
	return generation
}

func TestTheGenerationGrowsOverReleasesAndAboveWhatAHostHasSeen(t *testing.T) {
	t.Parallel()
	cluster := kubetest.New(t)
	lease := lock(t, cluster, first)
	seen := generation(lease) + 1e6
	must(t, lease.Outbid(t.Context(), seen))
	must(t, lease.Release(t.Context()))
	next := lock(t, cluster, second)
	if generation(lease) != seen+1 || generation(next) != seen+2 {
		t.Errorf("after %d came %d and %d", seen, generation(lease), generation(next))
	}
	if err := lease.Outbid(t.Context(), generation(next)); !errors.Is(err, ErrLockLost) {
		t.Errorf("one that has no lock outbids its holder: %v", err)
	}
}

func TestOnlyAHolderThatMayHaveOvertakenAnotherAnnouncesItself(t *testing.T) {
	t.Parallel()
	cluster := kubetest.New(t)
	take := func(why string, holder Holder, unannounced bool) *Lease {
		t.Helper()
		lease := lock(t, cluster, holder)
		if lease.Unannounced() != unannounced {
			t.Errorf("%s: unannounced is %v", why, !unannounced)
		}
		return lease
	}
	must(t, take("no Lease", first, true).Release(t.Context()))
	lease := take("the last holder told nobody", second, true)
	lease.SetAnnounced()
	must(t, lease.Release(t.Context()))
	take("it was released", first, false).kill()
	take("the same state folder", first, false).kill()
	cluster.With(func(o *kubetest.Objects) { o.Lease.Spec.HolderIdentity = nil })
	lease = take("it was cleared by hand", second, true)
	lease.SetAnnounced()
	must(t, lease.Release(t.Context()))
	cluster.With(func(o *kubetest.Objects) { o.Lease.Annotations = map[string]string{lastChangeAnnotation: "old"} })
	if generation(take("an orchd without generations held it", first, true)) < 1e9 {
		t.Error("the generation began afresh")
	}
}

func TestAPatchThatWasPastItsLookAtTheLockIsRefused(t *testing.T) {
	t.Parallel()
	cluster := kubetest.New(t, "n")
	frozen, thawed := make(chan struct{}), make(chan struct{})
	client := connectTo(t, cluster, cluster.Serve(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPatch {
			close(frozen) // a second patch would panic
			<-thawed
		}
		cluster.ServeHTTP(w, r)
	})).URL)
	old, err := client.Lock(t.Context(), first)
	must(t, err)
	old.kill()
	old.FenceWrites()
	cordoned := make(chan error)
	go func() { cordoned <- client.Cordon(t.Context(), "n", "run-1", false) }()
	<-frozen

	cluster.With(func(o *kubetest.Objects) {
		o.Lease = nil
		o.Intercept = func(r *http.Request) int {
			if strings.Contains(r.URL.Path, "/configmaps") {
				return http.StatusNotFound
			}
			return 0
		}
	})
	_, err = lock(t, cluster, second).AnnounceToCluster(t.Context())
	close(thawed)
	must(t, err)
	if err := <-cordoned; !errors.Is(err, ErrLockLost) || old.Lost().Err() == nil {
		t.Errorf("got %v, want the lock lost", err)
	}
	cluster.With(func(o *kubetest.Objects) {
		if node := o.Nodes["n"]; node.Spec.Unschedulable || len(node.Annotations) > 0 {
			t.Errorf("the Node was changed: %v", node)
		}
	})
}
