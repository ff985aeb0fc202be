package main

import (
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	coordination "k8s.io/client-go/kubernetes/typed/coordination/v1"
	"k8s.io/client-go/tools/clientcmd"

	"orchd/cmd/internal/sandbox"
)

func (a *admin) leases() coordination.LeaseInterface {
	config, err := clientcmd.BuildConfigFromFlags("", a.KubeconfigPath())
	if err != nil {
		a.t.Fatal(err)
	}
	return kubernetes.NewForConfigOrDie(config).CoordinationV1().Leases(metav1.NamespaceSystem)
}

func (a *admin) ageLease() {
	const patch = `{"spec": {"renewTime": "2020-01-01T00:00:00.000000Z"}}`
	if _, err := a.leases().Patch(a.t.Context(), "orchd", types.MergePatchType, []byte(patch), metav1.PatchOptions{}); err != nil {
		a.t.Fatal(err)
	}
}

func (a *admin) deleteLease() {
	if err := a.leases().Delete(a.t.Context(), "orchd", metav1.DeleteOptions{}); err != nil {
		a.t.Fatal(err)
	}
}

func TestAFrozenRunThatIsOvertakenTouchesNothing(t *testing.T) {
	for name, free := range map[string]func(*admin){"the Lease lapses": (*admin).ageLease, "the Lease is deleted": (*admin).deleteLease} {
		t.Run(name, func(t *testing.T) {
			a := newCluster(t, size(1, 2), upToDate("cp1", "worker2"), withConfig(`hooks:
  pre-reboot: [{cmd.run: '`+gate+`'}]
  cleanup: [{cmd.run: logger cleanup}, {cmd.local: touch trespass}]
  post-run: [{cmd.local: touch trespass}]`))
			frozen := a.start("run", "update")
			a.awaitEvent(sandbox.EventLog, "worker1 begin")
			frozen.signal(syscall.SIGSTOP)
			a.open("worker1") // The next step is the reboot.
			a.awaitEvent(sandbox.EventLog, "worker1 end")

			free(a)
			rival := a.start("run", a.elsewhere(), a.write("rival.yaml",
				"states: {s: {target: worker1, cmd.run: 'logger rival; until test -e /etc/go; do sleep 0.05; done'}}"))
			a.awaitEvent(sandbox.EventLog, "worker1 rival")
			before := a.Report().Kubernetes.Nodes
			frozen.signal(syscall.SIGCONT).exits(1).says("no longer holds the cluster", "(rival)", "has put nothing back")

			a.wantReboots()
			a.wantCordons("worker1")
			a.wantLog("worker1 begin", "worker1 end", "worker1 rival")
			if after := a.Report().Kubernetes.Nodes["worker1"]; !slices.Equal(after.Taints, before["worker1"].Taints) {
				t.Errorf("the taints were swept: %q", after.Taints)
			}
			if _, err := os.Stat(filepath.Join(a.dir, "trespass")); err == nil {
				t.Error("a local script ran")
			}
			a.onHost("worker1", "touch /etc/go")
			rival.exits(0)
			a.orchd(0, "runs").says("failed")
			a.orchd(0, "run", "update")
			a.wantReboots("worker1")
			a.wantCordons()
		})
	}
}

// Clean-up does not wait for the lock, so only the host stands in its way.
func TestAHostThatTheNewHolderLeavesAloneRefusesTheOldOne(t *testing.T) {
	a := newCluster(t, workersOnly)
	idle := a.write("idle.yaml", "states: {s: {target: worker2, cmd.run: test -e /etc/mended}}")
	elsewhere := a.elsewhere()
	a.orchd(1, "run", idle, elsewhere)
	frozen := a.start("run", a.write("own.yaml", `states:
  s:
    target: worker1
    steps: [{cmd.run: '`+gate+`'}]
    cleanup: [{cmd.run: logger cleanup}]`))
	a.awaitEvent(sandbox.EventLog, "worker1 begin")
	frozen.signal(syscall.SIGSTOP)
	a.open("worker1")
	a.awaitEvent(sandbox.EventLog, "worker1 end")
	a.deleteLease()
	a.orchd(0, "abort", elsewhere) // It discovers nothing.
	frozen.signal(syscall.SIGCONT).exits(1).says("no longer holds the cluster")
	a.wantLog("worker1 begin", "worker1 end")
}

func TestAHostThatRemembersMoreThanTheLeaseLocksNobodyOut(t *testing.T) {
	a := newCluster(t, size(1, 2), upToDate("cp1", "worker2"))
	const marks = "cd /var/lib/orchd; test \"$(echo generation.*)\" = "
	a.onHost("worker1", "mkdir -p /var/lib/orchd; touch /var/lib/orchd/generation.9000000000.OLD")
	a.orchd(0, "plan", "update")
	a.orchd(0, "status")
	a.orchd(0, "run", a.write("unlocked.yaml", "lock: none\nstates: {s: {target: worker1, cmd.run: 'true'}}"))
	a.onHost("worker1", marks+"generation.9000000000.OLD")

	a.orchd(0, "run", "update")
	a.wantReboots("worker1")
	for _, host := range []string{"cp1", "worker1", "worker2"} {
		a.onHost(host, marks+"generation.9000000001.*")
	}
}
