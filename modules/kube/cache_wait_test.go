package kube

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"orchd/modules/kube/kubetest"
)

func TestTheCacheSparesLooksButEndsNoWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client := &Client{}
		client.cache.links = []*link{{up: true}}
		var looks atomic.Int32
		var hopeful, passes atomic.Bool
		done := make(chan error, 1)
		go func() {
			done <- client.pollNode(t.Context(), "w1", ignore, func(context.Context) error {
				if looks.Add(1); passes.Load() {
					return nil
				}
				return errors.New("not yet")
			}, func(*clusterView) bool { return !hopeful.Load() })
		}()
		expect := func(when string, want int32) {
			t.Helper()
			if synctest.Wait(); looks.Load() != want || len(done) > 0 {
				t.Fatalf("%s: %d looks, want %d; ended: %v", when, looks.Load(), want, len(done) > 0)
			}
		}
		time.Sleep(longestSkip - time.Millisecond)
		expect("while the cache foresees failure", 1)
		time.Sleep(shortestPause / 2)
		expect("once the cache has been believed long enough", 2)
		hopeful.Store(true)
		client.cache.changes.notify("w1")
		expect("when the Node changes", 3)
		passes.Store(true)
		must(t, <-done)
	})
}

func TestWhenADrainNeedNotLook(t *testing.T) {
	unready := kubetest.Pod("refused", "w1", kubetest.Unready)
	for name, c := range map[string]struct {
		pods       []corev1.Pod
		allowed    int32
		uncordoned bool
		want       bool
	}{
		"pods are stopping":      {pods: []corev1.Pod{kubetest.Pod("evicted", "w1"), kubetest.Pod("cni", "w1", kubetest.Daemon)}, want: true},
		"the budget is used up":  {pods: []corev1.Pod{kubetest.Pod("refused", "w1")}, want: true},
		"the budget has room":    {pods: []corev1.Pod{kubetest.Pod("evicted", "w1"), kubetest.Pod("refused", "w1")}, allowed: 1},
		"the budget waives it":   {pods: []corev1.Pod{unready}},
		"a new pod has landed":   {pods: []corev1.Pod{kubetest.Pod("evicted", "w1"), kubetest.Pod("new", "w1")}},
		"the cordon has gone":    {pods: []corev1.Pod{kubetest.Pod("evicted", "w1")}, uncordoned: true},
		"only staying pods left": {pods: []corev1.Pod{kubetest.Pod("cni", "w1", kubetest.Daemon), kubetest.Pod("back", "w1", kubetest.Tolerant)}},
	} {
		view := &clusterView{nodes: nodeIndex{"w1": {Cordoned: !c.uncordoned}}, pods: newPodIndex(), budgets: budgetIndex{}}
		for i := range c.pods {
			view.pods.put(&c.pods[i])
		}
		budget := kubetest.Budget("web", "2", "")
		budget.Status.DisruptionsAllowed, budget.Status.DesiredHealthy = c.allowed, 2
		view.budgets.put(&budget)
		d := &drain{node: "w1", evicted: map[types.UID]bool{"uid-evicted": true}, refused: map[types.UID]bool{"uid-refused": true}}
		if got := d.futile(view); got != c.want {
			t.Errorf("%s: in vain is %v", name, got)
		}
	}
}
