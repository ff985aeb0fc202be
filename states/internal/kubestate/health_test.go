package kubestate

import (
	"errors"
	"net/http"
	"strings"
	"testing"

	"orchd/engine/state"
	"orchd/modules/kube/kubetest"
)

func TestReadyWantsTheHostsLiveBootID(t *testing.T) {
	f := newFixture(t)
	f.passes("kube.ready", "w1", "Ready")
	f.boot = "boot-2"
	f.fails("kube.ready", "w1", "still reports boot ID boot-1")
	f.fails("kube.validate", "w1", "still reports boot ID boot-1")
}

func TestValidateProbesAControlPlanesComponents(t *testing.T) {
	f := newFixture(t)
	good, bad := f.answering(http.StatusOK, "ok"), f.answering(http.StatusInternalServerError, "[+]ping ok\n[-]etcd failed")
	f.addControlPlane("cp1", good)
	f.addControlPlane("cp2", bad)
	f.routes = map[string]string{"127.0.0.1:10259": good, "127.0.0.1:10257": good}
	f.passes("kube.validate", "cp1", "working")
	f.fails("kube.validate", "cp2", "the API server on cp2", "500 Internal Server Error; etcd failed")

	f.routes["127.0.0.1:10257"] = bad
	f.fails("kube.validate", "cp1", "kube-controller-manager on cp1")

	f.routes = nil // the mirror pods must serve
	f.passes("kube.validate", "cp1", "working")
	f.With(func(o *kubetest.Objects) { kubetest.Unready(&o.Pods[1]) })
	f.fails("kube.validate", "cp1", "kube-scheduler on cp1", "not ready")

	f.members["cp1"] = errors.New("the member is down")
	f.fails("kube.validate", "cp1", "the member is down")
}

func TestValidateWithoutATargetPassesOverWhatWasDown(t *testing.T) {
	f := newFixture(t)
	f.With(func(o *kubetest.Objects) { o.Nodes["w2"].Status.Conditions = nil })
	f.members["etcd1"] = errors.New("the member is down")
	f.fails("kube.validate", "", "w2 is not Ready", "the member is down")

	f.run.Hosts[1].Down, f.members = "not Ready", nil
	f.passes("kube.validate", "", "2 hosts working")
}

func TestHealthzSeesThroughTheBalancer(t *testing.T) {
	f := newFixture(t)
	f.addControlPlane("cp1", f.answering(http.StatusOK, "ok"))
	f.addControlPlane("cp2", f.answering(http.StatusInternalServerError, "[-]etcd failed"))
	f.fails("kube.healthz", "", "the API server on cp2", "etcd failed")

	step := f.state("kube.healthz").(*healthz)
	step.Except = []string{"cp2"}
	if note, err := f.do(step, ""); err != nil || !strings.HasPrefix(note, "1 API server and") {
		t.Errorf("without cp2: %q, %v", note, err)
	}
}

func TestHealthzDoesNotFailOverFromTheBalancer(t *testing.T) {
	f := newFixture(t)
	f.addControlPlane("cp1", f.Home.Listener.Addr().String())
	f.connect("https://" + f.answering(http.StatusBadGateway, ""))
	f.client.AddAPIServers(f.Home.Listener.Addr().String())
	f.fails("kube.healthz", "", "the kubeconfig's server", "502")
}

func TestHealthzGoesThroughSSHWhereThereIsNoRoute(t *testing.T) {
	f := newFixture(t)
	const unreachable = "127.0.0.1:0" // nothing can listen there
	f.addControlPlane("cp1", unreachable)
	f.fails("kube.healthz", "", "the API server on cp1")
	f.routes[unreachable] = f.Home.Listener.Addr().String()
	f.passes("kube.healthz", "", "1 API server")
}

func TestAStrandedNodeStopsLaterRunsUntilQuarantined(t *testing.T) {
	f := newFixture(t)
	f.passes("kube.cordon", "w1", "cordoned")
	f.run.ID = "run-2"
	f.passes("kube.none_stranded", "", "1 Node left unfinished, but working")

	f.With(func(o *kubetest.Objects) { o.Nodes["w1"].Status.Conditions = nil })
	f.fails("kube.none_stranded", "", "not Ready", "run run-1 left w1", "`orchd quarantine w1`")
	f.run.Hosts[0].Down = "no answer on port 22"
	f.fails("kube.none_stranded", "", "no answer on port 22", "`orchd quarantine w1`")

	must(t, f.client.Quarantine(t.Context(), "w1"))
	f.passes("kube.none_stranded", "", "no earlier run")
}

func TestMigrationsWaitForEveryControlPlane(t *testing.T) {
	roles := []string{state.RoleControlPlane}
	hosts := []*state.Host{
		{Name: "cp1", Roles: roles, NeedsUpdate: true}, {Name: "cp2", Roles: roles, NeedsUpdate: true},
		{Name: "cp3", Roles: roles}, {Name: "w1", NeedsUpdate: true},
	}
	admit := func(rebooted []*state.Host) state.Ruling {
		run := &state.Run{Hosts: hosts}
		for _, h := range rebooted {
			run.Add("host.reboot", state.Updates, h)
		}
		ruling, err := Policies(nil)[0].New().Admit(t.Context(), &state.Queue{Run: run, Waiting: rebooted, Candidates: rebooted})
		must(t, err)
		return ruling
	}
	if ruling := admit(hosts[:2]); len(ruling.Start) != 2 || len(ruling.LeaveOut) > 0 {
		t.Errorf("all updated: %+v", ruling)
	}
	if ruling := admit(hosts[:1]); len(ruling.Start) > 0 || len(ruling.LeaveOut) != 1 || !strings.HasSuffix(ruling.LeaveOut[0].Reason, "out cp2") {
		t.Errorf("--limit cp1: %+v", ruling)
	}
}
