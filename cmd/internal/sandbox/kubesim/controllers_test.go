package kubesim

import (
	"fmt"
	"testing"
	"time"

	autoscalingv1 "k8s.io/api/autoscaling/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestEvictionFollowsTheBudget(t *testing.T) {
	simulate(t, func(f fixture) {
		web := f.app("web")
		want(f, "wrong UID", apierrors.IsConflict(f.tryEvict(web[0], metav1.NewPreconditionDeleteOptions("other"))), true)
		want(f, "dry run", f.tryEvict(web[1], &metav1.DeleteOptions{DryRun: []string{metav1.DryRunAll}}), nil)
		want(f, "first", f.tryEvict(web[0], nil), nil)
		err := f.tryEvict(web[1], nil)
		want(f, "second is refused", apierrors.IsTooManyRequests(err) && apierrors.HasStatusCause(err, policyv1.DisruptionBudgetCause), true)
		want(f, "the pending replacement", f.tryEvict(f.app("web")[3], nil), nil)
		pass(podStart)
		want(f, "second, once the replacement is ready", f.tryEvict(web[1], nil), nil)
		want(f, "first again", apierrors.IsNotFound(f.tryEvict(web[0], nil)), true)
		report := f.Report()
		want(f, "counts", []int{report.Evictions, report.RefusedEvictions, report.LowestReady["default/web"]}, []int{3, 1, 2})
		want(f, "violations", report.Violations, nil)
	})
}

func TestTwoBudgetsAreAServerError(t *testing.T) {
	f := newFixture(t, options(3))
	all := &policyv1.PodDisruptionBudget{ObjectMeta: metav1.ObjectMeta{Name: "all"}}
	all.Spec.Selector = &metav1.LabelSelector{}
	must(f.PolicyV1().PodDisruptionBudgets("default").Create(t.Context(), all, metav1.CreateOptions{}))
	want(t, "internal error", apierrors.IsInternalError(f.tryEvict(f.app("web")[0], nil)), true)
}

func TestDeletingPastTheBudgetIsAViolation(t *testing.T) {
	f := newFixture(t, options(3))
	for _, pod := range f.app("web")[:2] {
		want(t, "delete", f.CoreV1().Pods("default").Delete(t.Context(), pod.Name, metav1.DeleteOptions{}), nil)
	}
	want(t, "violations", f.Report().Violations, []string{"budget default/web fell to 1 ready pods, and needs 2"})
}

func TestSchedulerHeedsCordonsAndTaints(t *testing.T) {
	simulate(t, func(f fixture) {
		scale := func(replicas int32) {
			to := &autoscalingv1.Scale{ObjectMeta: metav1.ObjectMeta{Name: "web"}, Spec: autoscalingv1.ScaleSpec{Replicas: replicas}}
			must(f.AppsV1().Deployments("default").UpdateScale(f.Context(), "web", to, metav1.UpdateOptions{}))
		}
		f.cordon("w1", true)
		f.patchNode("w2", `{"spec":{"taints":[{"key":"soon","effect":"PreferNoSchedule"}]}}`)
		scale(5)
		want(f, "with w2 disliked", f.homes("web"), map[string]int{"w1": 1, "w2": 1, "w3": 3})
		f.cordon("w3", true)
		scale(6)
		f.cordon("w2", true)
		scale(7)
		want(f, "with all cordoned", f.homes("web"), map[string]int{"w1": 1, "w2": 2, "w3": 3, "": 1})
		f.cordon("w1", false)
		pass(podStart)
		want(f, "after an uncordon", f.homes("web"), map[string]int{"w1": 2, "w2": 2, "w3": 3})
		want(f, "ready", must(f.AppsV1().Deployments("default").Get(f.Context(), "web", metav1.GetOptions{})).Status.ReadyReplicas, 7)
		scale(3)
		want(f, "scaled down", f.homes("web"), map[string]int{"w1": 1, "w2": 1, "w3": 1})
	})
}

func TestAPodWaitsForRoom(t *testing.T) {
	simulate(t, func(f fixture) {
		big := newDeployment("default", "big", 4)
		big.Spec.Template.Spec.Containers[0].Resources.Requests = corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("10")}
		must(f.AppsV1().Deployments("default").Create(f.Context(), big, metav1.CreateOptions{}))
		want(f, "homes", f.homes("big"), map[string]int{"w1": 1, "w2": 1, "w3": 1, "": 1})
		want(f, "evict", f.tryEvict(f.app("big")[0], nil), nil)
		want(f, "while it stops", f.homes("big")[""], 2)
		pass(podStop)
		want(f, "once it has gone", f.homes("big"), map[string]int{"w1": 1, "w2": 1, "w3": 1, "": 1})
	})
}

func TestADeadNodeLooksAliveForAWhile(t *testing.T) {
	simulate(t, func(f fixture) {
		f.NodeDown("w1")
		pass(nodeGrace - time.Second)
		want(f, "early", readyStatus(f.node("w1")), corev1.ConditionTrue)
		pass(time.Second)
		want(f, "late", readyStatus(f.node("w1")), corev1.ConditionUnknown)
		pass(time.Hour)
		want(f, "stuck pods", len(f.Evictable("w1")), 1)
		want(f, "live pods", f.homes("web"), map[string]int{"w2": 2, "w3": 1})

		f.NodeUp("w1", "new")
		want(f, "boot ID at once", f.node("w1").Status.NodeInfo.BootID, "old")
		pass(podStart)
		want(f, "boot ID later", f.node("w1").Status.NodeInfo.BootID, "new")
		want(f, "taints", f.node("w1").Spec.Taints, nil)
		want(f, "stuck pods", f.Evictable("w1"), nil)
	})
}

// roll drains and reboots every worker, a tenth of them at a time.
func roll(f fixture, nodes []NodeSpec) {
	width := max(1, len(nodes)/10)
	for start := 0; start < len(nodes); start += width {
		batch := nodes[start:min(start+width, len(nodes))]
		for _, node := range batch {
			f.cordon(node.Name, true)
		}
		for _, node := range batch {
			want(f, "refused on "+node.Name, f.evictAll(node.Name), 0)
			want(f, "left on "+node.Name, f.Evictable(node.Name), nil)
			f.NodeDown(node.Name)
			f.NodeUp(node.Name, "new")
		}
		for _, node := range batch {
			f.cordon(node.Name, false)
		}
	}
	want(f, "violations", f.Report().Violations, nil)
}

func busy(workers int) Options {
	opts := options(workers)
	opts.PodsPerNode, opts.PodStart, opts.PodStop = 30, 0, 0
	return opts
}

func TestARollLeavesEveryPodReady(t *testing.T) {
	opts := busy(3)
	var events []string
	opts.OnEvent = func(kind, node string) { events = append(events, kind+" "+node) }
	f := newFixture(t, opts)
	roll(f, opts.Nodes[1:])
	want(t, "events", events[:3], []string{"cordon w1", "uncordon w1", "cordon w2"})
	pods := must(f.CoreV1().Pods("").List(t.Context(), metav1.ListOptions{})).Items
	const load, web, daemons, mirrors = 3 * 30, 3, 4 * 2, 4
	want(t, "pods", len(pods), load+web+daemons+mirrors)
	for _, pod := range pods {
		want(t, pod.Name+" is ready", ready(&pod), true)
	}
}

func BenchmarkRoll(b *testing.B) {
	for _, workers := range []int{500, 5000} {
		b.Run(fmt.Sprint(workers), func(b *testing.B) {
			for b.Loop() {
				opts := busy(workers)
				roll(newFixture(b, opts), opts.Nodes[1:])
			}
		})
	}
}
