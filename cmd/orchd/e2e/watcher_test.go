//go:build e2e

package e2e

import (
	"errors"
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
