package kubestate

import (
	"errors"
	"net/http"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"orchd/engine/state"
	"orchd/modules/kube/kubetest"
)

func TestCordonAgainAfterItWasLifted(t *testing.T) {
	f := newFixture(t)
	f.passes("kube.cordon", "w1", "cordoned")
	f.passes("kube.cordon", "w1", "already cordoned by this run")
	f.With(func(o *kubetest.Objects) { o.Nodes["w1"].Spec.Unschedulable = false })
	f.passes("kube.cordon", "w1", "cordoned")
	if !f.Node("w1").Spec.Unschedulable {
		t.Error("w1 is not cordoned")
	}
	f.passes("kube.drain", "w1", "no pod to evict")
	f.passes("kube.uncordon", "w1", "uncordoned")
	f.passes("kube.uncordon", "w1", "not cordoned")
}

func TestUncordonNeverLiftsTheOperatorsCordon(t *testing.T) {
	f := newFixture(t)
	f.With(func(o *kubetest.Objects) { o.Nodes["w1"].Spec.Unschedulable = true })
	f.passes("kube.cordon", "w1", "cordoned")
	for range 2 {
		f.passes("kube.uncordon", "w1", "the operator's cordon stays")
	}
}

func TestAFailedDrainCanBeReleased(t *testing.T) {
	f := newFixture(t)
	f.AddPods(kubetest.Pod("web-1", "w1"))
	f.With(func(o *kubetest.Objects) {
		o.Budgets = append(o.Budgets, kubetest.Budget("web", "3", ""))
		o.Evict = func(*corev1.Pod) int { return http.StatusTooManyRequests }
	})
	f.passes("kube.cordon", "w1", "cordoned")
	f.fails("kube.drain", "w1", "default/web-1", "budget default/web allows 0 disruptions")
	_, err := f.do(&drain{world: f, Timeout: time.Nanosecond}, "w1")
	wantError(t, err, "timed out")

	must(t, (&cordon{world: f}).Release(t.Context(), f.call("w1")))
	if node := f.Node("w1"); node.Spec.Unschedulable || len(node.Annotations) > 0 {
		t.Errorf("w1 is still held: %+v", node.ObjectMeta)
	}
}

func TestDrainCanBePlannedButNotRunWithoutACordon(t *testing.T) {
	f := newFixture(t)
	f.AddPods(kubetest.Pod("web-1", "w1"))
	if verdict, err := f.state("kube.drain").Check(t.Context(), f.call("w1")); err != nil || verdict.Note != "evict 1 pod" {
		t.Errorf("Check: %+v, %v", verdict, err)
	}
	if _, err := f.do(f.state("kube.drain"), "w1"); !errors.Is(err, state.ErrRefused) || f.Count("POST") > 0 {
		t.Errorf("got %v after %d evictions", err, f.Count("POST"))
	}
}

func TestDrainEvictsAPodThatToleratesTheCordon(t *testing.T) {
	f := newFixture(t)
	f.AddPods(kubetest.Pod("typha", "w1", kubetest.Tolerant))
	f.passes("kube.cordon", "w1", "cordoned")
	f.fails("kube.drain", "w1", "default/typha is still stopping")
	f.passes("kube.drain", "w1", "no pod to evict")
}

func TestASuccessorIsSparedOnceTheRebootHasBegun(t *testing.T) {
	f := newFixture(t)
	f.AddPods(kubetest.Pod("typha", "w1", kubetest.Tolerant))
	f.With(func(o *kubetest.Objects) {
		o.Nodes["w1"].Spec.Unschedulable = true
		o.Nodes["w1"].Annotations = map[string]string{"orchd.io/hold": `{"run":"run","cordoned":true,"boot_id":"boot-1"}`}
	})
	f.passes("kube.drain", "w1", "only pods that tolerate the cordon have come back")
}

func TestASuccessorIsSparedAfterAFinalDrainUntilTheCordonIsLifted(t *testing.T) {
	f := newFixture(t)
	f.passes("kube.cordon", "w1", "cordoned")
	_, err := f.do(&drain{world: f, Timeout: time.Minute, Final: true}, "w1")
	must(t, err)
	f.AddPods(kubetest.Pod("typha", "w1", kubetest.Tolerant))
	f.passes("kube.drain", "w1", "only pods that tolerate the cordon have come back")

	f.With(func(o *kubetest.Objects) { o.Nodes["w1"].Spec.Unschedulable = false })
	f.passes("kube.cordon", "w1", "cordoned")
	f.fails("kube.drain", "w1", "default/typha is still stopping")
}

func TestAHostThatIsNoNodeIsPassedButAVanishedNodeIsNot(t *testing.T) {
	f := newFixture(t)
	f.With(func(o *kubetest.Objects) { delete(o.Nodes, "w2") })
	for _, kind := range []string{"kube.cordon", "kube.drain", "kube.ready", "kube.uncordon"} {
		f.passes(kind, "etcd1", "not a Node")
		f.fails(kind, "w2", "no such Node: w2")
	}
}

func TestDrainableReportsEverythingAtOnceByEachHostsArguments(t *testing.T) {
	f := newFixture(t)
	f.AddPods(kubetest.Pod("bare", "w1", kubetest.Bare), kubetest.Pod("cache-1", "w1", kubetest.EmptyDir),
		kubetest.Pod("cache-2", "w2", kubetest.EmptyDir), kubetest.Pod("far", "w3", kubetest.Bare), kubetest.Pod("last", "w2", kubetest.Bare))
	f.With(func(o *kubetest.Objects) { o.Budgets = append(o.Budgets, kubetest.Budget("web", "1", "")) })
	f.planDrains()
	f.run.Steps = func(h *state.Host) []state.State {
		return []state.State{&cordon{}, &drain{DeleteEmptyDir: h.Name == "w2"}}
	}
	_, err := f.do(f.state("kube.drainable"), "")
	wantError(t, err, "default/bare on w1", "default/cache-1 on w1", "default/last on w2", "delete_emptydir=true", "delete_unmanaged=true")
	if strings.Count(err.Error(), "\n") != 1 || len(f.warnings) != 1 {
		t.Errorf("got %v, and the warnings %q", err, f.warnings)
	}
}

func TestBadDurationsAreRefused(t *testing.T) {
	wantError(t, (&drain{}).Validate(), "timeout must be longer than 0s")
	wantError(t, (&drain{Timeout: time.Minute, GracePeriod: new(-time.Second)}).Validate(), "grace_period")
	wantError(t, (&healthz{Timeout: time.Minute}).Validate(), "request_timeout")
}
