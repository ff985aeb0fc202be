package kube

import (
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"orchd/modules/kube/kubetest"
)

func failed(p *corev1.Pod) { p.Status.Phase = corev1.PodFailed }
func young(p *corev1.Pod)  { p.CreationTimestamp = metav1.Now() }

func unschedulable(p *corev1.Pod) {
	p.Status.Phase = corev1.PodPending
	p.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Message: "no zone is left"}}
}

func drainUntilWaiting(t *testing.T, client *Client) error {
	ctx, waiting := untilWaiting(t)
	_, err := client.Drain(ctx, "w1", DrainOptions{Staggered: true, Waiting: waiting})
	return err
}

func TestAnEvictedPodMustBeGoneAndNotMerelyFailed(t *testing.T) {
	for name, change := range map[string]func(*corev1.Pod){"failed": failed, "succeeded": kubetest.Finished, "tolerant": kubetest.Tolerant} {
		t.Run(name, func(t *testing.T) {
			cluster, client := cordoned(t, kubetest.Pod("db-0", "w1", kubetest.Terminating, change))
			client.timing.blip = 0
			load, err := client.Load(t.Context(), trimNode(cluster.Node("w1")), Consent{})
			if err != nil || load.Drained {
				t.Errorf("Load: %+v, %v", load, err)
			}
			ctx, waiting := untilWaiting(t)
			_, err = client.Drain(ctx, "w1", DrainOptions{Once: load.Once, Waiting: waiting})
			wantError(t, err, "pod default/db-0")
			_, err = client.CheckDrained(t.Context(), "w1")
			wantError(t, err, "not drained", "default/db-0")
		})
	}
}

func TestAFinishedPodThatAFinalizerHasLongKeptBlocksNothing(t *testing.T) {
	_, client := cordoned(t, kubetest.Pod("old", "w1", failed, func(p *corev1.Pod) { p.DeletionTimestamp = &metav1.Time{Time: time.Now().Add(-time.Hour)} }))
	must(t, drainUntilWaiting(t, client))
	_, err := client.CheckDrained(t.Context(), "w1")
	must(t, err)
}

func TestARefusalNamesThePendingSuccessor(t *testing.T) {
	cluster, client := cordoned(t, kubetest.Pod("web-1", "w1"), kubetest.Pod("web-2", "", unschedulable))
	cluster.With(func(o *kubetest.Objects) {
		o.Budgets = append(o.Budgets, kubetest.Budget("web", "2", ""))
		o.Evict = func(*corev1.Pod) int { return http.StatusTooManyRequests }
		o.Intercept = func(r *http.Request) int {
			if r.URL.Path == "/api/v1/namespaces/default/pods" && r.URL.Query().Get("labelSelector") == "" {
				t.Error("a refusal listed the whole namespace")
			}
			return 0
		}
	})
	wantError(t, drainUntilWaiting(t, client), "allows 0 disruptions, while pod default/web-2 is Pending (no zone is left)")
}

func TestOnlyABudgetsRefusalIsPutDownToTheBudget(t *testing.T) {
	for words, allowed := range map[string]int32{`admission webhook "db.example" denied the request: resyncing`: 0, "the server is busy": 2} {
		t.Run(words, func(t *testing.T) {
			cluster, _ := cordoned(t, kubetest.Pod("web-1", "w1"))
			budget := kubetest.Budget("web", "1", "")
			budget.Status.DisruptionsAllowed = allowed
			cluster.With(func(o *kubetest.Objects) { o.Budgets = append(o.Budgets, budget) })
			server := cluster.Serve(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				if !strings.HasSuffix(r.URL.Path, "/eviction") {
					cluster.ServeHTTP(w, r)
					return
				}
				w.Header().Set("Content-Type", "application/json")
				w.WriteHeader(http.StatusTooManyRequests)
				_ = json.NewEncoder(w).Encode(metav1.Status{
					TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Status"}, Status: metav1.StatusFailure, Code: http.StatusTooManyRequests, Message: words,
				})
			}))
			client, err := Connect(Options{Kubeconfig: cluster.Kubeconfig(server.URL)})
			must(t, err)
			wantError(t, drainUntilWaiting(t, client), "cannot be evicted: "+words)
		})
	}
}

func TestDrainWaitsForAJobThatIsNotSafeToEvict(t *testing.T) {
	cluster, client := cordoned(t, kubetest.Pod("backup", "w1", kubetest.EmptyDir, func(p *corev1.Pod) {
		p.OwnerReferences[0].Kind, p.Annotations["cluster-autoscaler.kubernetes.io/safe-to-evict"] = "Job", "false"
	}))
	wantError(t, drainUntilWaiting(t, client), "default/backup", "has yet to finish")
	cluster.With(func(o *kubetest.Objects) { kubetest.Finished(&o.Pods[0]) })
	if must(t, drainUntilWaiting(t, client)); cluster.Count(evictions) > 0 {
		t.Error("it was evicted")
	}
}

func TestTheLastCriticalReplicaIsNotEvictedOnTheWordOfALaggingCache(t *testing.T) {
	critical := func(p *corev1.Pod) { p.Spec.PriorityClassName = "system-cluster-critical" }
	afterTheCordon := func(p *corev1.Pod) { p.CreationTimestamp.Time = time.Now().Add(time.Hour) }
	cluster, client := cordoned(t, kubetest.Pod("dns-1", "w1", critical), kubetest.Pod("dns-3", "w2", afterTheCordon, kubetest.Unready))
	eventually(t, client, "dns-1", onW1)
	client.cache.change(func() { client.cache.cluster.pods.put(new(kubetest.Pod("dns-2", "w2", critical))) })
	if wantError(t, drainUntilWaiting(t, client), "last ready replica"); cluster.Count(evictions) > 0 {
		t.Error("it was evicted")
	}
}

func TestTheLastCriticalReplicaWaitsForTheSuccessorOfTheFirst(t *testing.T) {
	critical := func(p *corev1.Pod) { p.Spec.PriorityClassName = "system-cluster-critical" }
	for name, c := range map[string]struct {
		successor corev1.Pod
		evicted   []string
	}{
		"it cannot start": {kubetest.Pod("dns-3", "w2", young, kubetest.Unready), []string{"default/dns-1"}},
		"it runs":         {kubetest.Pod("dns-3", "w2", young), []string{"default/dns-1", "default/dns-2"}},
		"it has no Node":  {kubetest.Pod("dns-3", "", young, unschedulable), []string{"default/dns-1", "default/dns-2"}},
	} {
		t.Run(name, func(t *testing.T) {
			cluster, client := cordoned(t, kubetest.Pod("dns-1", "w1", critical), kubetest.Pod("dns-2", "w1", critical))
			ctx, giveUp := untilWaiting(t)
			looks := 0
			result, err := client.Drain(ctx, "w1", DrainOptions{Staggered: true, Waiting: func(what string) {
				if looks++; looks == 1 {
					cluster.AddPods(c.successor)
				} else if strings.Contains(what, "last ready replica") {
					giveUp(what)
				}
			}})
			if !slices.Equal(result.Evicted, c.evicted) || (err == nil) != (len(c.evicted) == 2) {
				t.Errorf("evicted %v: %v", result.Evicted, err)
			}
		})
	}
}

func TestRebuildingVolume(t *testing.T) {
	t.Parallel()
	const old = `"lastDegradedAt": "2020-01-01T00:00:00Z"`
	const unplaced = `"conditions": [{"type": "Scheduled", "status": "False", "reason": "ReplicaSchedulingFailure"}]`
	cluster := kubetest.New(t)
	for status, want := range map[string]string{
		`"robustness": "healthy"`:                            "",
		`"robustness": "unknown"`:                            "",
		`"robustness": "degraded", ` + old:                   "v",
		`"robustness": "degraded", ` + unplaced:              "v",
		`"robustness": "degraded", ` + old + ", " + unplaced: "",
	} {
		server := cluster.Serve(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			page := `{"metadata": {"continue": "more"}, "items": []}`
			if r.URL.Query().Get("continue") == "more" {
				page = `{"metadata": {}, "items": [{"metadata": {"name": "v"}, "status": {` + status + `}}]}`
			}
			_, _ = w.Write([]byte(page))
		}))
		client, err := Connect(Options{Kubeconfig: cluster.Kubeconfig(server.URL)})
		must(t, err)
		if got, err := client.RebuildingVolume(t.Context(), time.Now()); got != want || err != nil {
			t.Errorf("%s: got %q, %v", status, got, err)
		}
	}
}
