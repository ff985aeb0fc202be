package comeback

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"orchd/engine/state"
	"orchd/modules/kube"
	"orchd/modules/kube/kubetest"
)

// A fixture is a cluster of w1, w2 and w3, in which the ReplicaSet web has a pod on the first two.
type fixture struct {
	*kubetest.Cluster
	t *testing.T
	// replicas is what the ReplicaSet should have. It is deleted at 0, and may not be read at -1.
	replicas int32
	url      string
	run      *state.Run
	client   *kube.Client
	ledger   *Ledger
	warnings []string
}

func newFixture(t *testing.T, more ...corev1.Pod) *fixture {
	t.Parallel()
	f := &fixture{Cluster: kubetest.New(t, "w1", "w2", "w3"), t: t, replicas: 2}
	f.AddPods(append(more, kubetest.Pod("web-1", "w1"), kubetest.Pod("web-2", "w2"))...)
	f.run = &state.Run{ID: "run-1", Hosts: []*state.Host{{Name: "w1"}, {Name: "w2"}, {Name: "w3"}}, Restored: map[string]bool{}}
	f.url = f.Serve(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch w.Header().Set("Content-Type", "application/json"); {
		case !strings.Contains(r.URL.Path, "/replicasets/"):
			f.ServeHTTP(w, r)
		case f.replicas <= 0:
			w.WriteHeader(map[int32]int{0: http.StatusNotFound, -1: http.StatusForbidden}[f.replicas])
		default:
			_ = json.NewEncoder(w).Encode(appsv1.ReplicaSet{
				Spec:   appsv1.ReplicaSetSpec{Replicas: &f.replicas},
				Status: appsv1.ReplicaSetStatus{Conditions: []appsv1.ReplicaSetCondition{{Message: "exceeded quota"}}},
			})
		}
	})).URL
	f.crash()
	return f
}

func (f *fixture) Waiting(string, ...any) {}

func (f *fixture) Warn(format string, args ...any) {
	f.warnings = append(f.warnings, fmt.Sprintf(format, args...))
}

// crash forgets all that is not in the cluster or the journal.
func (f *fixture) crash() {
	client, err := kube.Connect(kube.Options{Kubeconfig: f.Kubeconfig(f.url)})
	f.want(err)
	f.client, f.ledger = client, &Ledger{}
}

// on gives a Wait whose first look is its last.
func (f *fixture) on(node string) Wait {
	call := &state.Call{Run: f.run, Host: &state.Host{Name: node}, Reporter: f}
	words := func(_ context.Context, h *state.Host, _, name string) string {
		return "\nthe log of " + name + " on " + h.Name
	}
	return Wait{Ledger: f.ledger, Client: f.client, Call: call, Timeout: time.Nanosecond, PodWords: words}
}

// drain takes the Node's pods away, as of an hour ago.
func (f *fixture) drain(node string) {
	f.want(f.ledger.Enter(f.t.Context(), f.client, f.on(node).Call))
	if r := f.ledger.records[node]; r != nil {
		r.Since = time.Now().Add(-time.Hour)
		f.want(f.ledger.keep(f.t.Context(), f.client, node, r))
	}
	f.remove(func(p corev1.Pod) bool { return p.Spec.NodeName == node })
}

func (f *fixture) remove(such func(corev1.Pod) bool) {
	f.With(func(o *kubetest.Objects) { o.Pods = slices.DeleteFunc(o.Pods, such) })
}

func (f *fixture) putBack(node string) error {
	f.run.Restored[node] = true
	return f.on(node).AfterUncordon(f.t.Context())
}

// want takes no parts for no error.
func (f *fixture) want(err error, parts ...string) {
	f.t.Helper()
	if (err == nil) != (len(parts) == 0) || slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(err.Error(), part) }) {
		f.t.Fatalf("got %v, want %q", err, parts)
	}
}

func (f *fixture) wantCordoned(want ...string) {
	f.t.Helper()
	got := slices.DeleteFunc([]string{"w1", "w2", "w3"}, func(node string) bool { return !f.Node(node).Spec.Unschedulable })
	if !slices.Equal(got, want) {
		f.t.Errorf("cordoned: %q, want %q", got, want)
	}
}

func successor(name, node string, changes ...func(*corev1.Pod)) corev1.Pod {
	p := kubetest.Pod(name, node, changes...)
	p.CreationTimestamp.Time = time.Now().Add(-time.Minute)
	return p
}

func unpulled(p *corev1.Pod) {
	kubetest.Unready(p)
	p.Status.ContainerStatuses = []corev1.ContainerStatus{{Name: "app", State: corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "ErrImagePull"}}}}
}

func pending(p *corev1.Pod) {
	p.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Message: "no Node fits"}}
}

// betweenCrashes is a pod without a probe, which is ready whenever it runs.
func betweenCrashes(p *corev1.Pod) {
	p.Status.Conditions[0].LastTransitionTime.Time = time.Now().Add(time.Hour)
	p.Status.ContainerStatuses[0].RestartCount = 3
	p.Status.ContainerStatuses[0].LastTerminationState.Terminated = &corev1.ContainerStateTerminated{ExitCode: 1, StartedAt: metav1.Now(), FinishedAt: metav1.Now()}
}

func of(kind, name string) func(*corev1.Pod) {
	return func(p *corev1.Pod) { p.OwnerReferences[0].Kind, p.OwnerReferences[0].Name = kind, name }
}

func TestWhatWasEvictedMustRunAgain(t *testing.T) {
	type pods = []corev1.Pod
	for name, c := range map[string]struct {
		before, after    pods
		replicas         int32
		failure, warning string
		cordoned         []string
	}{
		"it runs":                 {after: pods{successor("new", "w3")}, replicas: 2},
		"it fails elsewhere":      {after: pods{successor("new", "w3", unpulled)}, failure: "default/new is not ready on w3 (container app: ErrImagePull)\nthe log of new on w3"},
		"it fails here":           {after: pods{successor("new", "w1", unpulled)}, failure: "fails on w1, which this run has changed", cordoned: []string{"w1"}},
		"it fails here and there": {after: pods{successor("a", "w1", unpulled), successor("b", "w3", unpulled)}, failure: "does not run again"},
		"it crashes":              {after: pods{successor("new", "w3", betweenCrashes)}, failure: "default/new"},
		"it is Pending":           {after: pods{successor("new", "", pending)}, failure: "is Pending (no Node fits)"},
		"it is never made":        {replicas: 2, failure: "cannot replace its pod: exceeded quota"},
		"scaled down":             {replicas: 1},
		"deleted":                 {replicas: 0},
		"cannot be counted":       {replicas: -1, warning: "taken as scaled down"},
		"scaled up in vain":       {after: pods{successor("new", "w3"), successor("more", "", pending)}},
		"a rollout that is stuck": {after: pods{successor("new", "w3"), successor("next", "w1", unpulled, of("ReplicaSet", "next"))}},
		"one was Pending before":  {before: pods{kubetest.Pod("old", "", pending)}, after: pods{successor("new", "w3")}},
		"one was crashing before": {
			before: pods{kubetest.Pod("old", "w1", betweenCrashes), kubetest.Pod("own", "w1", unpulled, of("ReplicaSet", "own"))},
			after:  pods{successor("new", "w3"), successor("a", "w1", unpulled), successor("b", "w1", unpulled, of("ReplicaSet", "own"))},
		},
		"a Job and a bare pod": {
			before: pods{kubetest.Pod("job", "w1", of("Job", "job")), kubetest.Pod("bare", "w1", kubetest.Bare)},
			after:  pods{successor("new", "w3"), successor("again", "w1", unpulled, of("Job", "job"))},
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, c.before...)
			f.replicas = c.replicas
			f.drain("w1")
			f.AddPods(c.after...)
			f.crash()
			err := f.putBack("w1")
			f.want(err, strings.FieldsFunc(c.failure, func(r rune) bool { return r == '|' })...)
			f.wantCordoned(c.cordoned...)
			if errors.Is(err, state.ErrUnfit) != (c.cordoned != nil) || (len(f.Node("w1").Annotations) == 0) != (err == nil) {
				t.Errorf("got %v, and the annotations %v", err, f.Node("w1").Annotations)
			}
			if got := strings.Join(f.warnings, "\n"); (got == "") != (c.warning == "") || !strings.Contains(got, c.warning) {
				t.Errorf("the warnings are %q", got)
			}
		})
	}
}

func TestAPodThatWaitsForTheOperatorsCordonIsOnlyAWarning(t *testing.T) {
	f := newFixture(t)
	f.With(func(o *kubetest.Objects) { o.Nodes["w1"].Spec.Unschedulable = true })
	f.drain("w1")
	f.AddPods(successor("new", "", pending))
	if f.want(f.putBack("w1")); len(f.warnings) != 1 {
		t.Errorf("the warnings are %q", f.warnings)
	}
}

func TestNodesInFlightTogether(t *testing.T) {
	f := newFixture(t)
	f.drain("w1")
	f.drain("w2")
	f.AddPods(successor("a", "w1"), successor("b", "", pending))
	f.want(f.putBack("w1"))
	f.want(f.putBack("w2"), "default/b is Pending")
}

func TestTheNextNodesPodsCondemnTheCanaryBeforeItIsChanged(t *testing.T) {
	for name, drained := range map[string]error{"drained": nil, "held by a budget": context.DeadlineExceeded} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.run.Restored["w3"] = true
			f.drain("w1")
			f.AddPods(successor("new", "w3", unpulled))
			err := f.on("w1").AfterDrain(t.Context(), drained)
			f.want(err, "w3 is cordoned again", "default/new fails on w3", "the log of new on w3")
			if f.wantCordoned("w3"); errors.Is(err, state.ErrUnfit) {
				t.Error("w1 counts as unfit")
			}

			f.remove(func(p corev1.Pod) bool { return p.Name == "new" })
			f.AddPods(successor("newer", "w2"))
			f.crash()
			resumed := f.on("w1")
			if due, err := resumed.Due(t.Context()); err != nil || !due {
				t.Errorf("the empty Node would be changed at once: %v", err)
			}
			f.want(resumed.BeforeDrain(t.Context()), "kubectl uncordon w3")
			f.want(f.client.Uncordon(t.Context(), "w3"))
			f.want(resumed.BeforeDrain(t.Context()))
		})
	}
}

func TestWithoutAStepForItTheNextDrainWaits(t *testing.T) {
	f := newFixture(t)
	f.drain("w1")
	f.AddPods(successor("new", "w3", unpulled))
	f.want(f.on("w3").BeforeDrain(t.Context()))
	f.want(f.client.Uncordon(t.Context(), "w1"))
	f.want(f.on("w3").BeforeDrain(t.Context()), "what was evicted from w1 does not run again")
}

func TestDrainsThatWaitForTheSameNodeAskOnlyUntilOneHasSeenItsPodsRun(t *testing.T) {
	f := newFixture(t)
	f.drain("w1")
	owed := f.ledger.records["w1"]
	f.AddPods(successor("new", "w3", unpulled))
	for _, node := range []string{"w2", "w3"} {
		f.want(f.on(node).settle(t.Context(), "w1", owed), "what was evicted from w1 does not run again")
	}
	f.remove(func(p corev1.Pod) bool { return p.Name == "new" })
	f.AddPods(successor("newer", "w3"))
	f.want(f.on("w2").settle(t.Context(), "w1", owed))
	before := f.Count("")
	f.want(f.on("w3").settle(t.Context(), "w1", owed))
	if asked := f.Count("") - before; asked != 0 {
		t.Errorf("the second drain made %d requests", asked)
	}
}

func TestALaterRunEvictsNoMoreOfWhatNeverCameBack(t *testing.T) {
	f := newFixture(t)
	sample, err := os.ReadFile("../../../testdata/formats/evicted-v1.json")
	f.want(err)
	f.want(f.client.SetNotes(t.Context(), "w1", map[kube.Note]string{kube.OverdueNote: string(sample)}))
	f.remove(func(p corev1.Pod) bool { return p.Name == "web-1" })
	f.AddPods(successor("new", "w1", unpulled))
	f.run.ID = "run-2"
	f.want(f.on("w3").BeforeDrain(t.Context()))
	f.want(f.on("w2").BeforeDrain(t.Context()), "from w1 in run run-1", "wait_for_workloads=false")
	f.wantCordoned()

	f.AddPods(successor("mended", "w3"))
	if f.want(f.on("w2").BeforeDrain(t.Context())); len(f.Node("w1").Annotations) > 0 {
		t.Errorf("w1 keeps %v", f.Node("w1").Annotations)
	}
}
