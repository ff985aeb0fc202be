package kubestate

import (
	"fmt"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"orchd/engine/state"
	"orchd/modules/kube/forecast"
)

// The budget has room for w1's pod, but the operator's cordon would keep that Pending for good.
func TestSkipBlockedNeverStartsANodeThatItLeavesOut(t *testing.T) {
	c := forecast.Cluster{Nodes: forecast.NewNodes(), Pods: forecast.NewPods(), Budgets: forecast.NewBudgets()}
	db := map[string]string{"app": "db"}
	for _, node := range []string{"w1", "w2"} {
		own := map[string]string{corev1.LabelHostname: node}
		c.Nodes.Put(&corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: node, Labels: own}, Spec: corev1.NodeSpec{Unschedulable: node == "w1"}})
		c.Pods.Put(&corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{Name: "db-" + node, Labels: db, OwnerReferences: []metav1.OwnerReference{{Kind: "StatefulSet", Controller: new(true)}}},
			Spec:       corev1.PodSpec{NodeName: node, NodeSelector: own},
		})
	}
	c.Budgets.Put(&policyv1.PodDisruptionBudget{
		Spec:   policyv1.PodDisruptionBudgetSpec{Selector: &metav1.LabelSelector{MatchLabels: db}, MaxUnavailable: new(intstr.FromInt32(1))},
		Status: policyv1.PodDisruptionBudgetStatus{ExpectedPods: 2, DisruptionsAllowed: 1},
	})
	p := &budgetsAllow{SkipBlocked: true, Timeout: time.Hour, chooser: &forecast.Chooser{Drains: forecast.Drains{"w1": {}, "w2": {}}}}
	hosts := []*state.Host{{Name: "w1"}, {Name: "w2"}}

	if ruling := p.rule(c, &state.Queue{Candidates: hosts, Free: 2}); len(ruling.Start) != 1 || ruling.Start[0].Name != "w2" || ruling.Wait != "" {
		t.Errorf("at first: %+v", ruling)
	}
	if ruling := p.rule(c, &state.Queue{Candidates: hosts[:1], Free: 2, Stalled: settleTime}); len(ruling.Start) > 0 || len(ruling.LeaveOut) != 1 {
		t.Errorf("at last: %+v", ruling)
	}
}

func TestTheReasonOfAnEarlierPolicyStands(t *testing.T) {
	c := forecast.Cluster{Nodes: forecast.NewNodes(), Pods: forecast.NewPods(), Budgets: forecast.NewBudgets()}
	var hosts []*state.Host
	for i, zone := range []string{"a", "b", "a"} {
		hosts = append(hosts, &state.Host{Name: fmt.Sprint("w", i)})
		c.Nodes.Put(&corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: hosts[i].Name, Labels: map[string]string{"zone": zone}}})
	}
	p := &budgetsAllow{Topology: "zone", chooser: &forecast.Chooser{Auto: true, Topology: "zone"}}
	queue := &state.Queue{InFlight: hosts[:1], Candidates: hosts[1:2], Waiting: hosts[1:], Free: 2}
	if ruling := p.rule(c, queue); ruling.Wait != "" {
		t.Errorf("while a gate holds w2 back: %q", ruling.Wait)
	}
	queue.Waiting = queue.Candidates
	if ruling := p.rule(c, queue); ruling.Wait != "the other Nodes differ in zone from those in flight" {
		t.Errorf("with only w1 left: %q", ruling.Wait)
	}
}
