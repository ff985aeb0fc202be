package kube

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"orchd/modules/kube/kubetest"
)

// cordoned returns a cluster whose cordoned Node w1 has the pods.
func cordoned(t *testing.T, pods ...corev1.Pod) (*kubetest.Cluster, *Client) {
	t.Helper()
	t.Parallel()
	cluster := kubetest.New(t, "w1")
	cluster.AddPods(pods...)
	cluster.With(func(o *kubetest.Objects) { o.Nodes["w1"].Spec.Unschedulable = true })
	return cluster, connect(t, cluster)
}

const evictions = "POST /api/v1/namespaces/default/pods/"

func TestDrainEvictsOnlyWhatMustGo(t *testing.T) {
	consenting := func(p *corev1.Pod) { p.Annotations["orchd.io/evictable"] = "true" }
	_, client := cordoned(t,
		kubetest.Pod("web", "w1"), kubetest.Pod("elsewhere", "w2"),
		kubetest.Pod("daemon", "w1", kubetest.Daemon, kubetest.EmptyDir),
		kubetest.Pod("mirror", "w1", kubetest.Mirror, kubetest.Bare),
		kubetest.Pod("done", "w1", kubetest.Finished, kubetest.Bare),
		kubetest.Pod("annotated", "w1", kubetest.Bare, kubetest.EmptyDir, consenting))
	result, err := client.Drain(t.Context(), "w1", DrainOptions{Waiting: ignore})
	must(t, err)
	if !slices.Equal(result.Evicted, []string{"default/web", "default/annotated"}) {
		t.Errorf("evicted %v", result.Evicted)
	}
	_, err = client.CheckDrained(t.Context(), "w1")
	must(t, err)
}

func TestDrainEvictsNothingWithoutConsentForAll(t *testing.T) {
	cluster, client := cordoned(t,
		kubetest.Pod("web", "w1"), kubetest.Pod("bare", "w1", kubetest.Bare), kubetest.Pod("cache", "w1", kubetest.EmptyDir))
	_, err := client.Drain(t.Context(), "w1", DrainOptions{Waiting: ignore})
	wantError(t, err, "default/bare", "delete_unmanaged=true", "default/cache", "delete_emptydir=true")
	if cluster.Count(evictions) > 0 {
		t.Error("a pod was evicted")
	}
	result, err := client.Drain(t.Context(), "w1", DrainOptions{Consent: Consent{true, true}, Waiting: ignore})
	if err != nil || len(result.Evicted) != 3 {
		t.Errorf("with consent: %v, %v", result, err)
	}
}

func TestDrainNamesTheBudgetAndNeverGoesAroundIt(t *testing.T) {
	cluster, client := cordoned(t, kubetest.Pod("web-1", "w1"))
	cluster.With(func(o *kubetest.Objects) {
		o.Budgets = append(o.Budgets, kubetest.Budget("web", "2", ""))
		o.Evict = func(*corev1.Pod) int { return http.StatusTooManyRequests }
	})
	ctx, waiting := untilWaiting(t)
	_, err := client.Drain(ctx, "w1", DrainOptions{Waiting: waiting})
	wantError(t, err, "pod default/web-1", "budget default/web allows 0 disruptions")
	if cluster.Count(evictions) != 1 || cluster.Count("DELETE") > 0 {
		t.Errorf("%d evictions and %d deletions, want one eviction", cluster.Count(evictions), cluster.Count("DELETE"))
	}

	allow := func(string) { cluster.With(func(o *kubetest.Objects) { o.Evict = nil }) }
	result, err := client.Drain(t.Context(), "w1", DrainOptions{Waiting: allow})
	if err != nil || len(result.Evicted) != 1 {
		t.Errorf("once the budget allows it: %v, %v", result, err)
	}
}

func TestDrainWaitsForASlowPodThroughAnAPIFault(t *testing.T) {
	cluster, client := cordoned(t, kubetest.Pod("slow", "w1"))
	cluster.With(func(o *kubetest.Objects) { o.Lingers = true })
	var waits []string
	_, err := client.Drain(t.Context(), "w1", DrainOptions{Waiting: func(what string) {
		waits = append(waits, what)
		cluster.With(func(o *kubetest.Objects) {
			switch o.Intercept = nil; len(waits) {
			case 1:
				o.Intercept = func(*http.Request) int { return http.StatusInternalServerError }
			case 3:
				o.Pods = nil
			}
		})
	}})
	must(t, err)
	if len(waits) != 3 || waits[2] != "pod default/slow is still stopping" {
		t.Errorf("waited for %q", waits)
	}
	cluster.With(func(o *kubetest.Objects) {
		options := o.Evictions[0].DeleteOptions
		if len(o.Evictions) != 1 || options.GracePeriodSeconds != nil || *options.Preconditions.UID != "uid-slow" {
			t.Errorf("evictions: %+v", o.Evictions)
		}
	})
}

func TestAGracePeriodOfZeroStillWaitsForTheKubelet(t *testing.T) {
	cluster, client := cordoned(t, kubetest.Pod("web", "w1"))
	_, err := client.Drain(t.Context(), "w1", DrainOptions{GracePeriod: new(time.Duration(0)), Waiting: ignore})
	must(t, err)
	cluster.With(func(o *kubetest.Objects) {
		if got := *o.Evictions[0].DeleteOptions.GracePeriodSeconds; got != 1 {
			t.Errorf("the grace period is %d s", got)
		}
	})
}

func TestDrainListsThePodsThatNeverGo(t *testing.T) {
	cluster, client := cordoned(t, kubetest.Pod("stuck", "w1", kubetest.Terminating, kubetest.Bare))
	ctx, waiting := untilWaiting(t)
	_, err := client.Drain(ctx, "w1", DrainOptions{Waiting: waiting})
	wantError(t, err, "default/stuck is still stopping")
	if !errors.Is(err, context.Canceled) || cluster.Count(evictions) > 0 {
		t.Errorf("got %v after %d evictions", err, cluster.Count(evictions))
	}
}

func replaceEvicted(cluster *kubetest.Cluster, changes ...func(*corev1.Pod)) {
	cluster.With(func(o *kubetest.Objects) {
		o.Evict = func(p *corev1.Pod) int {
			o.Pods = append(o.Pods, kubetest.Pod(p.Name+"x", "w1", changes...))
			return 0
		}
	})
}

func TestAPodThatToleratesTheCordonIsEvictedOnce(t *testing.T) {
	cluster, client := cordoned(t, kubetest.Pod("typha", "w1", kubetest.Tolerant))
	replaceEvicted(cluster, kubetest.Tolerant)
	load, err := client.Load(t.Context(), trimNode(cluster.Node("w1")), Consent{})
	must(t, err)
	for range 2 { // the second time as after a crash
		result, err := client.Drain(t.Context(), "w1", DrainOptions{Once: load.Once, Waiting: ignore})
		if err != nil || len(result.Warnings) != 1 || cluster.Count(evictions) != 1 {
			t.Fatalf("got %v, %v after %d evictions", result, err, cluster.Count(evictions))
		}
	}
	warnings, err := client.CheckDrained(t.Context(), "w1")
	if err != nil || len(warnings) != 1 || !strings.Contains(warnings[0], "default/typhax") {
		t.Errorf("CheckDrained: %v, %v", warnings, err)
	}
}

func TestDrainGivesUpOnAControllerThatBypassesTheScheduler(t *testing.T) {
	cluster, client := cordoned(t, kubetest.Pod("pinned", "w1"))
	replaceEvicted(cluster)
	_, err := client.Drain(t.Context(), "w1", DrainOptions{Waiting: ignore})
	wantError(t, err, "ReplicaSet default/web keeps putting pods on w1")
}

func TestDrainWaitsForVolumesButNotThoseOfDaemons(t *testing.T) {
	cluster, client := cordoned(t, kubetest.Pod("logs", "w1", kubetest.Daemon, func(p *corev1.Pod) {
		claim := &corev1.PersistentVolumeClaimVolumeSource{ClaimName: "logs"}
		p.Spec.Volumes = []corev1.Volume{{VolumeSource: corev1.VolumeSource{PersistentVolumeClaim: claim}}}
	}))
	attached := []corev1.AttachedVolume{{Name: "kubernetes.io/csi/disk^vol-logs"}, {Name: "kubernetes.io/csi/disk^vol-db"}}
	cluster.With(func(o *kubetest.Objects) {
		o.CSIClaims, o.Nodes["w1"].Status.VolumesAttached = map[string]string{"logs": "vol-logs"}, attached
	})
	var waits []string
	_, err := client.Drain(t.Context(), "w1", DrainOptions{Waiting: func(what string) {
		waits = append(waits, what)
		cluster.With(func(o *kubetest.Objects) { o.Nodes["w1"].Status.VolumesAttached = attached[:1] })
	}})
	if err != nil || !slices.Equal(waits, []string{"volumes are still attached to w1: kubernetes.io/csi/disk^vol-db"}) {
		t.Errorf("got %v after waiting for %q", err, waits)
	}
}

func TestCheckDrainedSeesWhatHappenedAfterTheDrain(t *testing.T) {
	cluster, client := cordoned(t, kubetest.Pod("late", "w1"), kubetest.Pod("debug", "w1", kubetest.Tolerant, kubetest.Bare))
	_, err := client.CheckDrained(t.Context(), "w1")
	wantError(t, err, "w1 is not drained: it runs default/late, default/debug")

	cluster.With(func(o *kubetest.Objects) { o.Pods, o.Nodes["w1"].Spec.Unschedulable = nil, false })
	if _, err = client.CheckDrained(t.Context(), "w1"); !errors.Is(err, ErrNotCordoned) {
		t.Errorf("uncordoned: got %v", err)
	}
}
