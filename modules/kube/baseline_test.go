package kube

import (
	"os"
	"testing"

	"orchd/modules/kube/kubetest"
)

func TestABaselineOfVersion1StandsUntilTheNodeIsPutBack(t *testing.T) {
	t.Parallel()
	sample, err := os.ReadFile("../../testdata/formats/baseline-v1.json")
	must(t, err)
	const run = "20261229-110801-3k2b"
	cluster := kubetest.New(t, "w1")
	cluster.With(func(o *kubetest.Objects) {
		o.Nodes["w1"].Annotations = map[string]string{BaselineAnnotation: string(sample)}
	})
	client := connect(t, cluster)
	later := func() *Baseline {
		node, err := client.Node(t.Context(), "w1")
		must(t, err)
		return client.Baseline(node, "a later run")
	}
	if b := later(); b == nil || !b.Excuses("unit smartd.service") || b.Disks["/"] != 33 || !b.Paths["dns"] || b.Pods["DaemonSet default/agent"] != "7fcddc8dd6" {
		t.Fatalf("read as %+v", b)
	}
	must(t, client.Cordon(t.Context(), "w1", run, true))
	must(t, client.Uncordon(t.Context(), "w1"))
	if later() != nil {
		t.Error("it outlives the uncordon")
	}
	must(t, client.Cordon(t.Context(), "w1", run, true))
	if later() == nil {
		t.Error("it does not come back when its run cordons the Node again")
	}
	cluster.With(func(o *kubetest.Objects) { o.Nodes["w1"].Spec.Unschedulable = false })
	if later() != nil {
		t.Error("it outlives an uncordon by hand")
	}
}
