package kube

import (
	"maps"
	"net/http"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"orchd/modules/kube/kubetest"
)

func fit(Node) error { return nil }

func TestExactlyOrchdsChangesArePutBack(t *testing.T) {
	t.Parallel()
	endings := map[string]func(*Client) error{
		"success": func(c *Client) error { return c.Uncordon(t.Context(), "w1") },
		"failure": func(c *Client) error { return c.Release(t.Context(), "w1", "second") },
		"abort":   func(c *Client) error { _, _, err := c.ReleaseHolds(t.Context(), "second", fit); return err },
	}
	for name, end := range endings {
		for _, operator := range []struct{ cordon, label bool }{{false, false}, {true, false}, {false, true}, {true, true}} {
			cluster := kubetest.New(t, "w1")
			cluster.With(func(o *kubetest.Objects) {
				if o.Nodes["w1"].Spec.Unschedulable = operator.cordon; operator.label {
					o.Nodes["w1"].Labels[corev1.LabelNodeExcludeBalancers] = "mine"
				}
			})
			client, before := connect(t, cluster), cluster.Node("w1")
			for _, run := range []string{"first", "first", "second"} { // killed, resumed, then adopted
				must(t, client.Cordon(t.Context(), "w1", run, true))
			}
			if node := trimNode(cluster.Node("w1")); !node.Cordoned || !node.excluded() || cluster.Count("PATCH") != 2 {
				t.Errorf("%+v: got %+v in %d patches, want it held in one patch a run", operator, node, cluster.Count("PATCH"))
			}
			must(t, end(client))
			after := cluster.Node("w1")
			if after.Spec.Unschedulable != operator.cordon || !maps.Equal(after.Labels, before.Labels) || len(after.Annotations) > 0 {
				t.Errorf("%s, %+v: left %+v %+v", name, operator, after.ObjectMeta, after.Spec)
			}
		}
	}
}

func TestAnOperatorsCordonBetweenReadAndPatchIsNotClaimed(t *testing.T) {
	t.Parallel()
	cluster := kubetest.New(t, "w1")
	cluster.With(func(o *kubetest.Objects) {
		o.Intercept = func(r *http.Request) int {
			if node := o.Nodes["w1"]; r.Method == http.MethodPatch && !node.Spec.Unschedulable {
				node.Spec.Unschedulable, node.ResourceVersion = true, "operator"
			}
			return 0
		}
	})
	must(t, connect(t, cluster).Cordon(t.Context(), "w1", "run", false))
	if hold := trimNode(cluster.Node("w1")).Hold; hold.Cordoned || hold.Excluded {
		t.Errorf("orchd claims %+v", hold)
	}
}

func TestALaterCordonIsTheOperatorsDespiteAnOldHold(t *testing.T) {
	t.Parallel()
	for later, operators := range map[time.Duration]bool{0: false, 24 * time.Hour: true} {
		cluster := kubetest.New(t, "w1")
		client := connect(t, cluster)
		must(t, client.Cordon(t.Context(), "w1", "failed", true))
		since := trimNode(cluster.Node("w1")).Hold.Since
		cluster.With(func(o *kubetest.Objects) {
			o.Nodes["w1"].Spec.Taints = []corev1.Taint{{Key: corev1.TaintNodeUnschedulable, TimeAdded: new(metav1.NewTime(since.Add(later)))}}
		})
		must(t, client.Cordon(t.Context(), "w1", "next", true))
		must(t, client.Uncordon(t.Context(), "w1"))
		if got := cluster.Node("w1").Spec.Unschedulable; got != operators {
			t.Errorf("cordoned %s after orchd's: it stays is %t", later, got)
		}
	}
}

func TestADamagedHoldLiftsNoCordon(t *testing.T) {
	t.Parallel()
	cluster := kubetest.New(t, "w1")
	cluster.With(func(o *kubetest.Objects) {
		o.Nodes["w1"].Spec.Unschedulable, o.Nodes["w1"].Annotations = true, map[string]string{holdAnnotation: `{"cordoned":true,`}
	})
	must(t, connect(t, cluster).Uncordon(t.Context(), "w1"))
	if !cluster.Node("w1").Spec.Unschedulable {
		t.Error("the cordon was lifted")
	}
}

func TestReleaseKeepsTheCordonOnADoubtfulNode(t *testing.T) {
	t.Parallel()
	cluster := kubetest.New(t, "rebooted", "unready", "others")
	client, ctx := connect(t, cluster), t.Context()
	must(t, client.Cordon(ctx, "rebooted", "old", true))
	must(t, client.RecordReboot(ctx, "rebooted", "old", "boot-1"))
	must(t, client.Cordon(ctx, "rebooted", "new", true))
	must(t, client.Cordon(ctx, "unready", "new", true))
	must(t, client.Cordon(ctx, "others", "old", true))
	cluster.With(func(o *kubetest.Objects) { o.Nodes["unready"].Status.Conditions = nil })

	wantError(t, client.Release(ctx, "rebooted", "new"), "run old rebooted it", "orchd quarantine rebooted")
	wantError(t, client.Release(ctx, "unready", "new"), "not Ready")
	must(t, client.Release(ctx, "others", "new"))
	for _, name := range []string{"rebooted", "unready", "others"} {
		if node := trimNode(cluster.Node(name)); !node.Cordoned || node.Hold == nil {
			t.Errorf("%s was released", name)
		}
	}
}

func TestReleaseHoldsRestoresOnlyHealthyNodes(t *testing.T) {
	t.Parallel()
	names := []string{"back", "going", "idle", "unready"}
	cluster := kubetest.New(t, names...)
	client, ctx := connect(t, cluster), t.Context()
	for _, name := range names {
		must(t, client.Cordon(ctx, name, "run", true))
	}
	must(t, client.RecordReboot(ctx, "back", "run", "boot-0"))
	must(t, client.RecordReboot(ctx, "going", "run", "boot-1"))
	cluster.With(func(o *kubetest.Objects) { o.Nodes["unready"].Status.Conditions = nil })

	restored, left, err := client.ReleaseHolds(ctx, "run", fit)
	must(t, err)
	want := map[string]string{
		"going":   "a reboot was ordered, and the Node has not come back from it",
		"unready": "the Node unready is not Ready",
	}
	if !slices.Equal(restored, []string{"back", "idle"}) || !maps.Equal(left, want) || !cluster.Node("going").Spec.Unschedulable {
		t.Errorf("restored %v, left %v", restored, left)
	}
}

func TestQuarantineLastsAsLongAsItsCordon(t *testing.T) {
	t.Parallel()
	cluster := kubetest.New(t, "w1")
	client, ctx := connect(t, cluster), t.Context()
	cordonAt := func(second int64) {
		cluster.With(func(o *kubetest.Objects) {
			taint := corev1.Taint{Key: corev1.TaintNodeUnschedulable, TimeAdded: new(metav1.NewTime(time.Unix(second, 0)))}
			o.Nodes["w1"].Spec = corev1.NodeSpec{Unschedulable: true, Taints: []corev1.Taint{taint}}
		})
	}
	want := func(when string, quarantined bool) {
		t.Helper()
		if got := trimNode(cluster.Node("w1")).Quarantined; got != quarantined {
			t.Errorf("%s: quarantined is %t", when, got)
		}
	}
	wantError(t, client.Quarantine(ctx, "w1"), "kubectl cordon w1")
	must(t, client.Cordon(ctx, "w1", "run", true))
	cordonAt(1)
	must(t, client.Quarantine(ctx, "w1"))
	must(t, client.Uncordon(ctx, "w1"))
	want("after kube.uncordon", true)
	if node := trimNode(cluster.Node("w1")); node.Hold != nil || node.excluded() {
		t.Errorf("orchd's traces stay: %+v", node)
	}
	cordonAt(2)
	want("under the operator's next cordon", false)
	cluster.With(func(o *kubetest.Objects) { o.Nodes["w1"].Spec = corev1.NodeSpec{} })
	want("uncordoned", false)
	must(t, client.Cordon(ctx, "w1", "later", true))
	want("under orchd's next cordon", false)
}
