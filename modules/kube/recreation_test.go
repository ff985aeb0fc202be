package kube

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"orchd/modules/kube/kubetest"
)

func TestALaterRunDoesNotReleaseARecreatedNode(t *testing.T) {
	t.Parallel()
	client, ctx := connect(t, kubetest.New(t, "w1")), t.Context()
	must(t, client.HoldRecreated(ctx, "old", Profile{Name: "w1"}))
	must(t, client.Cordon(ctx, "w1", "new", true))
	wantError(t, client.Release(ctx, "w1", "new"), "stays cordoned: run old began to recreate it")
}

func TestARebootServesTheRequestThatStoodThen(t *testing.T) {
	t.Parallel()
	cluster := kubetest.New(t, "w1")
	client, ctx := connect(t, cluster), t.Context()
	must(t, client.Cordon(ctx, "w1", "run", true))
	// The second is a resumed run's, after the reboot.
	for _, request := range []string{"before", "after"} {
		must(t, client.RecordOnNode(ctx, "w1", RecordChange{RequestAnnotation: &request}))
		must(t, client.RecordReboot(ctx, "w1", "run", "boot-1"))
		cluster.With(func(o *kubetest.Objects) { o.Nodes["w1"].Status.NodeInfo.BootID = "boot-2" })
	}
	if hold := trimNode(cluster.Node("w1")).Hold; hold.RebootedAt.IsZero() || !cmp.Equal(hold.Served, new("before")) {
		t.Errorf("got %+v", hold)
	}
}

func TestLabelsOfAMachinePassOnlyToItsOwnName(t *testing.T) {
	t.Parallel()
	type labels = map[string]string
	const mig, instanceType, nodeID = "nvidia.com/mig.config", "node.kubernetes.io/instance-type", "openebs.io/nodeid"
	old := Node{Name: "w1", Labels: labels{"pool": "a", mig: "all-1g", instanceType: "big", nodeID: "w1", "linbit.com/hostname": "w1", "kubernetes.io/arch": "arm64"}}
	for name, c := range map[string]struct{ registered, want labels }{
		"w1": {labels{instanceType: "new"}, labels{"pool": "a", mig: "all-1g", instanceType: "new", nodeID: "w1", "linbit.com/hostname": "w1"}},
		"w2": {labels{nodeID: "w2", "disk": "w2", "pool": "b", "other": "x"}, labels{"pool": "a", nodeID: "w2", "disk": "w2"}},
	} {
		cluster := kubetest.New(t, name)
		cluster.With(func(o *kubetest.Objects) { o.Nodes[name].Labels = c.registered })
		must(t, connect(t, cluster).ApplyProfile(t.Context(), name, old.Profile()))
		if diff := cmp.Diff(c.want, cluster.Node(name).Labels); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}
