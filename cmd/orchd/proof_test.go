package main

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"

	"orchd/cmd/internal/sandbox"
)

func (a *admin) probePods() []corev1.Pod {
	a.t.Helper()
	config, err := clientcmd.BuildConfigFromFlags("", a.KubeconfigPath())
	if err != nil {
		a.t.Fatal(err)
	}
	pods, err := kubernetes.NewForConfigOrDie(config).CoreV1().Pods("").List(a.t.Context(), metav1.ListOptions{LabelSelector: "orchd.io/probe"})
	if err != nil {
		a.t.Fatal(err)
	}
	return pods.Items
}

func (a *admin) wantNoProbePod() {
	a.t.Helper()
	if pods := a.probePods(); len(pods) > 0 {
		a.t.Errorf("the probe pod %s is left", pods[0].Name)
	}
}

func TestANodeThatIsReadyButBrokenStopsTheRoll(t *testing.T) {
	for fault, cause := range map[string]string{
		"cni-broken-after-reboot":        "a probe pod does not start on worker1",
		"pods-unreachable-after-reboot":  "a probe pod on worker1 cannot be reached from other nodes",
		"static-pod-broken-after-reboot": "the static pod kube-system/kube-vip-worker1 on worker1 is not ready",
	} {
		t.Run(fault, func(t *testing.T) {
			a := newCluster(t, workersOnly, faults(fault+"=worker1"))
			a.orchd(1, "run", "update", "validate_timeout=8s").says(cause)
			a.wantReboots("worker1")
			a.wantCordons("worker1")
			a.wantNoProbePod()
		})
	}
}

func TestWhatWasBrokenIsNamedAndNotHeldAgainstTheNode(t *testing.T) {
	a := newCluster(t, workersOnly, faults("daemonset-broken=worker1", "pods-unreachable=worker2"))
	a.orchd(0, "plan", "update").says("already broken", "kube-system/kube-proxy")
	a.orchd(0, "run", "update").says("a probe pod on worker2 cannot be reached", "that was so before the change")
	a.wantReboots("worker1", "worker2")
	a.wantCordons()
	a.wantNoProbePod()
}

func TestARollGoesOnWithoutTheProbePod(t *testing.T) {
	for fault, warning := range map[string]string{
		"forbid=create:pods": "may not create pods",
		"forbid=delete:pods": "may not delete pods",
		"no-forwarding":      "nothing proves that the pods of worker1 can be reached",
	} {
		t.Run(fault, func(t *testing.T) {
			a := newCluster(t, workersOnly, faults(fault))
			a.orchd(0, "run", "update").says(warning)
			a.wantNoProbePod()
		})
	}
}

func TestAKilledRunsProbePodGoesAndItsBaselineStays(t *testing.T) {
	a := newCluster(t, workersOnly, faults("cni-broken-after-reboot=worker1"))
	a.start("run", "update", "validate_timeout=8s", "-o", "json").await("a probe pod does not start").kill()
	if len(a.probePods()) != 1 {
		t.Fatal("the kill came when there was no probe pod")
	}
	a.orchd(1, "resume").says("a probe pod does not start on worker1")
	a.wantNoProbePod()
	a.wantCordons("worker1")
}

func TestAFileWithoutACordonStopsAtTheFirstDeadKubelet(t *testing.T) {
	a := newCluster(t)
	file := a.write("kubelet.yaml", `states:
  change:
    target: G@roles:control-plane
    batch: 1
    steps:
      - cmd.run: logger changed; systemctl stop kubelet
      - kube.validate: {timeout: 2s}
`)
	a.orchd(1, "run", file).says("kubelet on cp1 is not running")
	if story := a.story(sandbox.EventLog); len(story) != 1 {
		t.Errorf("changed: %q", story)
	}
}

func TestRemovalIsRefusedWhileAKubeletNamesTheTarget(t *testing.T) {
	a := newCluster(t)
	const address = "127.0.0.11" // the first host's
	if err := a.Shell("worker2", "printf 'clusters:\\n- cluster:\\n    server: https://"+address+":6443\\n' >/etc/kubernetes/kubelet.conf"); err != nil {
		t.Fatal(err)
	}
	a.orchd(3, "remove", "cp1").says("/etc/kubernetes/kubelet.conf on worker2 names https://" + address)
	a.wantUntouched()
}
