//go:build e2e

package e2e

import (
	"bytes"
	"errors"
	"os"
	"slices"
	"strings"
	"testing"

	"orchd/cmd/internal/lab"
)

func rebootByHand(l *lab.Lab, host string) {
	const bootID = "jsonpath={.status.nodeInfo.bootID}"
	before := l.Kubectl("get", "node", host, "-o", bootID)
	l.On(host, "systemd-run", "--on-active=1", "--timer-property=AccuracySec=100ms", "systemctl", "reboot")
	l.Await(host+" to come back", func() error {
		if l.Kubectl("get", "node", host, "-o", bootID) == before {
			return errors.New("its Node has the old boot ID")
		}
		return nil
	})
}

func wantComplaints(t *testing.T, got []string, want ...string) {
	t.Helper()
	for _, text := range want {
		if !slices.ContainsFunc(got, func(complaint string) bool { return strings.Contains(complaint, text) }) {
			t.Errorf("the watcher did not say %q, but %q", text, got)
		}
	}
}

func TestWatcherTellsADrainedRebootFromARashOne(t *testing.T) {
	l := openLong(t)
	careful, throughout := l.Watch(), l.Watch()
	l.Kubectl("drain", "worker1", "--ignore-daemonsets")
	rebootByHand(l, "worker1")
	l.Kubectl("uncordon", "worker1")
	if complaints := careful.Stop(); len(complaints) > 0 {
		t.Errorf("false alarms about a drained reboot: %q", complaints)
	}

	rebootByHand(l, "worker1")
	wantComplaints(t, throughout.Stop(), "worker1 went down undrained", "worker1 rebooted twice")
}

func TestWatcherSeesAnEvictedPodThatStoppedButIsNotGone(t *testing.T) {
	l := openLong(t)
	l.Kubectl("drain", "worker1", "--ignore-daemonsets")
	l.Undo(func() { l.Kubectl("uncordon", "worker1") })
	l.Kubectl("run", "lingering", "--image=kubelab.test/busybox:1",
		`--overrides={"metadata": {"finalizers": ["kubelab.test/linger"]}, "spec": {"nodeName": "worker1"}}`)
	l.Undo(func() {
		l.Kubectl("patch", "pod/lingering", "--type=merge", `--patch={"metadata": {"finalizers": null}}`)
	})
	l.Kubectl("wait", "pod/lingering", "--for=condition=Ready")
	l.Kubectl("delete", "pod/lingering", "--wait=false")
	l.Await("the pod to stop", func() error {
		if phase := l.Kubectl("get", "pod/lingering", "-o", "jsonpath={.status.phase}"); phase == "Running" {
			return errors.New("it runs")
		}
		return nil
	})
	watcher := l.Watch()
	rebootByHand(l, "worker1")
	wantComplaints(t, watcher.Stop(), "the evicted pod lingering was still bound to it")
}

func TestWatcherCountsLostCallsOfNodesInService(t *testing.T) {
	l := openLong(t)
	loseCalls := func() []string {
		rule := []string{"FORWARD", "-p", "tcp", "-s", "10.78.11.0/24", "--dport", "8080", "-j", "REJECT"}
		watcher := l.Watch()
		l.On("cp1", append([]string{"iptables", "-I"}, rule...)...)
		l.Await("a call to fail", func() error {
			if calls, err := os.ReadFile(l.Path("calls/cp1")); err != nil || bytes.HasSuffix(calls, []byte(" ok\n")) {
				return errors.Join(err, errors.New("none has"))
			}
			return nil
		})
		l.On("cp1", append([]string{"iptables", "-D"}, rule...)...)
		return watcher.Stop()
	}
	wantComplaints(t, loseCalls(), "calls to web failed, the first from cp1")
	l.AwaitHealthy()

	l.Kubectl("cordon", "cp1")
	l.Undo(func() { l.Kubectl("uncordon", "cp1") })
	if complaints := loseCalls(); len(complaints) > 0 {
		t.Errorf("false alarms about a cordoned node: %q", complaints)
	}
}

func TestWatcherSeesLostReplicas(t *testing.T) {
	l := openLong(t)
	watcher := l.Watch()
	l.Kubectl("scale", "deployment/web", "--replicas=1")
	l.Undo(func() { l.Kubectl("scale", "deployment/web", "--replicas=3") })
	l.Kubectl("wait", "deployment/web", "--for=jsonpath={.status.replicas}=1")
	wantComplaints(t, watcher.Stop(), "web had 1 ready replicas")
}

func TestWatcherSeesLostQuorum(t *testing.T) {
	l := openLong(t)
	if members := l.EtcdMembers(); !slices.Equal(members, lab.ControlPlanes) || !slices.Contains(members, l.EtcdLeader()) {
		t.Fatalf("etcd has the members %v, led by %s", members, l.EtcdLeader())
	}
	l.Cut("cp2")
	l.Cut("cp3")
	watcher := l.Watch()
	wantComplaints(t, watcher.Stop(), "etcd had only these members up: [cp1]")
}
