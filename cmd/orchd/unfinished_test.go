package main

import (
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"

	"orchd/cmd/internal/sandbox"
)

// failsAfterReboot fails every host that has rebooted, until it is opened.
const failsAfterReboot = `hooks:
  post-reboot: [{cmd.run: test -e /etc/open}]
  post-start-services: [{cmd.run: logger migrate}]
`

// uncordonByHand does what `kubectl uncordon` does.
func (a *admin) uncordonByHand(node string) {
	a.t.Helper()
	config, err := clientcmd.BuildConfigFromFlags("", a.KubeconfigPath())
	if err != nil {
		a.t.Fatal(err)
	}
	_, err = kubernetes.NewForConfigOrDie(config).CoreV1().Nodes().Patch(
		a.t.Context(), node, types.MergePatchType, []byte(`{"spec":{"unschedulable":null}}`), metav1.PatchOptions{})
	if err != nil {
		a.t.Fatal(err)
	}
}

func TestANewUpdateFinishesAMendedControlPlaneAndMigrates(t *testing.T) {
	a := newCluster(t, size(3, 1), upToDate("cp2", "cp3"), withConfig(failsAfterReboot))
	a.orchd(1, "run", "update")
	a.open("cp1")
	a.open("worker1")
	a.orchd(0, "run", "update").says("4 hosts changed").neverSays("leaves out")
	story := a.story(sandbox.EventLog, sandbox.EventReboot)
	if len(story) == 5 {
		slices.Sort(story[1:4]) // they go together
	}
	if diff := cmp.Diff([]string{"cp1 reboot", "cp1 migrate", "cp2 migrate", "cp3 migrate", "worker1 reboot"}, story); diff != "" {
		t.Error(diff)
	}
	a.wantCordons()
}

func TestAHostThatIsRebootedAndThenLeftOutCountsAsChanged(t *testing.T) {
	a := newCluster(t, size(3, 1), upToDate("cp3", "worker1"), withConfig(failsAfterReboot))
	a.open("cp1")
	a.orchd(5, "run", "update", "--limit", "cp1").says("1 host changed (cp1)")
	a.wantReboots("cp1")
}

func TestANodeThatIsUncordonedByHandIsInService(t *testing.T) {
	a := newCluster(t, size(1, 2), upToDate("cp1", "worker2"), withConfig(`hooks: {pre-reboot: [{cmd.run: "false"}]}`))
	before := a.Report().Kubernetes.Nodes["worker2"]
	a.orchd(1, "run", "update", "force=true", "--limit", "worker2")
	a.wantCordons("worker2")
	a.orchd(0, "status").says("left unfinished")

	a.uncordonByHand("worker2")
	a.orchd(0, "status").neverSays("unfinished")
	a.orchd(0, "run", "update", "--limit", "worker2").says("Nothing to do.")
	a.wantReboots()
	after := a.Report().Kubernetes.Nodes["worker2"]
	if after.Annotations["orchd.io/hold"] != "" || !cmp.Equal(after.Labels, before.Labels) || !cmp.Equal(after.Taints, before.Taints) {
		t.Errorf("worker2 was not put back: %+v", after)
	}
}

func TestALaterRunOwesNothingToALiftedCordon(t *testing.T) {
	a := newCluster(t, size(1, 2), upToDate("cp1", "worker2"), withConfig(failsAfterReboot))
	before := a.Report().Kubernetes.Nodes["worker1"]
	a.orchd(1, "run", "update")
	a.uncordonByHand("worker1")
	file := a.write("own.yaml", `states: {try: {target: worker1, steps: [{kube.cordon: }, {assert: "${{ false }}"}]}}`)
	a.orchd(1, "run", file).neverSays("stays cordoned")
	a.wantCordons()
	if diff := cmp.Diff(before.Labels, a.Report().Kubernetes.Nodes["worker1"].Labels); diff != "" {
		t.Error(diff)
	}
}

func TestAControlPlaneThatIsUncordonedByHandStillMigrates(t *testing.T) {
	a := newCluster(t, size(1, 1), upToDate("worker1"), withConfig(failsAfterReboot))
	a.orchd(1, "run", "update")
	a.uncordonByHand("cp1")
	a.orchd(0, "run", "update")
	a.orchd(0, "run", "update").says("Nothing to do.")
	if diff := cmp.Diff([]string{"cp1 reboot", "cp1 migrate"}, a.story(sandbox.EventLog, sandbox.EventReboot)); diff != "" {
		t.Error(diff)
	}
}
