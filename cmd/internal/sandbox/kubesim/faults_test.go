package kubesim

import (
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestWhatADrainMeets(t *testing.T) {
	for fault, test := range map[string]struct{ refused, leftSoon, leftLater int }{
		"stuck-budget":     {1, 1, 1},
		"exhausted-budget": {1, 1, 1},
		"bare-pod":         {0, 0, 0},
		"emptydir-pod":     {0, 0, 0},
		"slow-pod":         {0, 1, 0},
		"tolerant-pod":     {0, 0, 0},
	} {
		t.Run(fault, func(t *testing.T) {
			simulate(t, func(f fixture) {
				want(f, "pods before", len(f.Evictable("w2")) > 1, true)
				want(f, "refused", f.evictAll("w2"), test.refused)
				pass(podStop)
				want(f, "left soon", len(f.Evictable("w2")), test.leftSoon)
				pass(time.Minute)
				want(f, "left later", len(f.Evictable("w2")), test.leftLater)
				want(f, "violations", f.Report().Violations, nil)
			}, fault+"=w2")
		})
	}
}

func TestATolerantPodComesBack(t *testing.T) {
	simulate(t, func(f fixture) {
		f.evictAll("w1")
		want(f, "homes", f.homes("tolerant-w1"), map[string]int{"w1": 1})
	}, "tolerant-pod")
}

func TestAVolumeDetachesLate(t *testing.T) {
	simulate(t, func(f fixture) {
		f.evictAll("w1")
		pass(podStop)
		want(f, "attached once drained", len(f.node("w1").Status.VolumesAttached), 1)
		f.NodeDown("w1")
		want(f, "violations", len(f.Report().Violations), 1)
		pass(detachDelay)
		want(f, "attached later", len(f.node("w1").Status.VolumesAttached), 0)
		attachments := must(f.StorageV1().VolumeAttachments().List(f.Context(), metav1.ListOptions{})).Items
		want(f, "attached elsewhere", len(attachments) == 1 && attachments[0].Spec.NodeName != "w1", true)
	}, "attached-volume")
}

func TestFaultsStrikeOnceTheDrainWasSeen(t *testing.T) {
	simulate(t, func(f fixture) {
		f.evictAll("w1")
		pass(podStop)
		want(f, "cordoned before the look", f.Cordoned("w1"), true)
		want(f, "pods at the first look", len(f.podsOn("w1")), 2)
		want(f, "pods at the second", len(f.podsOn("w1")), 3)
		want(f, "cordoned after it", f.Cordoned("w1"), false)
	}, "uncordon-after-drain", "pod-lands-after-drain")
}

func TestHarmIsReported(t *testing.T) {
	f := newFixture(t, options(3, "operator-cordon", "slow-pod"))
	f.cordon("w1", false)
	slow := f.app("slow-w1")[0]
	want(t, "evict", f.tryEvict(slow, metav1.NewDeleteOptions(1)), nil)
	want(t, "violations", f.Report().Violations, []string{
		"the operator's cordon on w1 was lifted", "pod default/" + slow.Name + " was given 1s to stop, and needs 5s",
	})
}

func TestANotReadyNodeLeavesTheBudgetWhole(t *testing.T) {
	f := newFixture(t, options(3, "not-ready"))
	want(t, "ready", f.Report().Nodes["w1"].Ready, false)
	want(t, "lowest", f.Report().LowestReady["default/web"], 3)
	want(t, "eviction elsewhere", f.tryEvict(f.app("web")[1], nil), nil)
}

func TestARebootBreaksOnlyTheCriticalDaemon(t *testing.T) {
	simulate(t, func(f fixture) {
		f.NodeDown("w1")
		f.NodeUp("w1", "new")
		pass(time.Minute)
		for name, ready := range map[string]int32{"kube-proxy": 3, "log-agent": 4} {
			want(f, name, must(f.AppsV1().DaemonSets("kube-system").Get(f.Context(), name, metav1.GetOptions{})).Status.NumberReady, ready)
		}
	}, "daemonset-broken-after-reboot")
}

func TestBadFaultsAreNamed(t *testing.T) {
	for fault, cause := range map[string]string{
		"stuck":           "there are stuck-budget,",
		"bare-pod=w9":     `no node "w9"`,
		"forbid=pods":     "VERB:RESOURCE",
		"forbid=get:pode": `no resource "pode"`,
	} {
		if _, err := New(options(1, fault)); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%s: got %v, want an error with %q", fault, err, cause)
		}
	}
}
