package kube

import (
	"fmt"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"orchd/modules/kube/kubetest"
)

func TestAwaitBootIgnoresReadyFromBefore(t *testing.T) {
	t.Parallel()
	cluster := kubetest.New(t, "w1")
	var waits []string
	must(t, connect(t, cluster).AwaitBoot(t.Context(), "w1", "boot-2", func(what string) {
		waits = append(waits, what)
		cluster.With(func(o *kubetest.Objects) {
			status := &o.Nodes["w1"].Status
			status.NodeInfo.BootID = "boot-2"
			status.Conditions[0].Status = []corev1.ConditionStatus{corev1.ConditionFalse, corev1.ConditionTrue}[len(waits)-1]
		})
	}))
	if want := []string{"the Node w1 still reports boot ID boot-1, not the host's boot-2", "the Node w1 is not Ready"}; !slices.Equal(waits, want) {
		t.Errorf("waited for %q", waits)
	}
}

func TestSurveyWantsCriticalDaemonsWhereTheyBelong(t *testing.T) {
	t.Parallel()
	want := map[string]string{
		"good": "<nil>", "tainted": "<nil>", "unselected": "<nil>", "gone": "no such Node: gone",
		"missing": "the critical DaemonSet default/cni has no pod on missing",
		"unready": "the critical pod default/cni-2 on unready is not ready",
	}
	cluster := kubetest.New(t, "good", "tainted", "unselected", "missing", "unready")
	cluster.AddPods(kubetest.Pod("cni-1", "good", kubetest.Daemon), kubetest.Pod("cni-2", "unready", kubetest.Daemon, kubetest.Unready))
	cluster.With(func(o *kubetest.Objects) {
		o.DaemonSets = append(o.DaemonSets, kubetest.CNI())
		o.DaemonSets[0].Spec.Template.Spec.NodeSelector = map[string]string{"os": "linux"}
		for _, node := range o.Nodes {
			node.Labels["os"] = "linux"
		}
		o.Nodes["unselected"].Labels["os"] = "windows"
		o.Nodes["tainted"].Spec.Taints = []corev1.Taint{{Key: "gpu", Effect: corev1.TaintEffectNoSchedule}}
		o.Nodes["missing"].Spec.Taints = []corev1.Taint{{Key: corev1.TaintNodeUnschedulable, Effect: corev1.TaintEffectNoSchedule}}
	})
	client := connect(t, cluster)
	all, err := client.Survey(t.Context(), []string{"good", "tainted", "unselected", "missing", "unready", "gone"})
	must(t, err)
	if requests := cluster.Count("GET"); requests != 3 {
		t.Errorf("%d requests, want one each for DaemonSets, Nodes and pods", requests)
	}
	for name, problem := range want {
		one, err := client.Survey(t.Context(), []string{name})
		must(t, err)
		if fmt.Sprint(all[name].Problem) != problem || fmt.Sprint(one[name].Problem) != problem {
			t.Errorf("%s: got %v together and %v alone, want %s", name, all[name].Problem, one[name].Problem, problem)
		}
	}
}

func TestReadinessFromBeforeTheRebootDoesNotCount(t *testing.T) {
	t.Parallel()
	for _, held := range []bool{true, false} {
		cluster := kubetest.New(t, "w1")
		cluster.AddPods(kubetest.Pod("cni-1", "w1", kubetest.Daemon))
		cluster.With(func(o *kubetest.Objects) { o.DaemonSets = append(o.DaemonSets, kubetest.CNI()) })
		client := connect(t, cluster)
		problem := func() error {
			health, err := client.Survey(t.Context(), []string{"w1"})
			must(t, err)
			return health["w1"].Problem
		}
		if held {
			must(t, client.Cordon(t.Context(), "w1", "run", true))
		}
		must(t, client.RecordReboot(t.Context(), "w1", "run", "boot-1"))
		if held {
			client = connect(t, cluster) // the Hold outlives the process
		}
		must(t, problem())
		cluster.With(func(o *kubetest.Objects) { o.Nodes["w1"].Status.NodeInfo.BootID = "boot-2" })
		wantError(t, problem(), "has not started since the reboot")
		cluster.With(func(o *kubetest.Objects) { o.Pods[0].Status.ContainerStatuses[0].RestartCount++ })
		must(t, client.RecordReboot(t.Context(), "w1", "run", "boot-1")) // a resumed run repeats it
		must(t, problem())
	}
}
