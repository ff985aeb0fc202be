//go:build e2e

package e2e

import (
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
)

func TestAutoTakesOutTogetherWhatZonesAndBudgetsAllow(t *testing.T) {
	l := openLong(t)
	l.Spoil()
	l.Kubectl("label", "node", "worker1", "worker3", corev1.LabelTopologyZone+"=a")
	l.Kubectl("label", "node", "worker2", corev1.LabelTopologyZone+"=b")
	// Each worker has two replicas, and the budget spares four.
	l.Kubectl("scale", "deployment", "web", "--replicas", "6")
	l.Kubectl("rollout", "restart", "deployment", "web")
	l.Kubectl("rollout", "status", "deployment", "web")
	l.AwaitHealthy()
	watcher := l.Watch()
	l.Orchd(0, "run", "update", "force=true", "batch=auto", "max_batch=3", "canary=false", "--limit", "worker*")
	wantReboots(t, watcher, "worker1", "worker2", "worker3")
	if together := watcher.OutTogether(); !slices.Equal(together, []string{"worker1 worker3"}) {
		t.Errorf("out together were %q, want only the two of zone a", together)
	}
	l.AwaitHealthy()
}
