package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"orchd/cmd/internal/sandbox"
	"orchd/cmd/internal/sandbox/kubesim"
)

func (a *admin) wantWaitingTaints(nodes ...string) {
	a.t.Helper()
	var got []string
	for name, node := range a.Report().Kubernetes.Nodes {
		if slices.Contains(node.Taints, "orchd.io/waiting:PreferNoSchedule") {
			got = append(got, name)
		}
	}
	if slices.Sort(got); !slices.Equal(got, nodes) {
		a.t.Errorf("tainted: got %q, want %q", got, nodes)
	}
}

func TestBlockedNodesAreAllNamedAndCanBeSkipped(t *testing.T) {
	a := newCluster(t, size(1, 4), upToDate("cp1"), faults("stuck-budget=worker1", "bare-pod=worker1", "emptydir-pod=worker2", "exhausted-budget=worker3"))
	a.orchd(3, "plan", "update").says("maxUnavailable is 0", "delete_unmanaged=true", "delete_emptydir=true", "may have to wait", "pass skip_blocked=true")
	a.orchd(0, "plan", "update", "skip_blocked=true").says("Left out worker1: blocked", "2 hosts, 1 at a time")
	a.orchd(0, "plan", "update", "skip_blocked=true", "--limit", "worker1").says("would change nothing, and leave out 1 host").neverSays("Nothing to do")
	a.orchd(5, "run", "update", "skip_blocked=true", "blocked_timeout=1s").
		says("Left out worker1: blocked", "Left out worker2: blocked", "Left out worker3: still blocked after 1s: budget default/exhausted-worker3").
		neverSays("worker1 must wait")
	if diff := cmp.Diff([]string{"worker4 cordon", "worker4 reboot"}, a.story(sandbox.EventCordon, sandbox.EventReboot)); diff != "" {
		t.Error(diff)
	}
	a.wantWaitingTaints()
}

func TestAutoSendsACanaryAndThenOneZoneAtATime(t *testing.T) {
	a := newCluster(t, size(1, 6), upToDate("cp1"), func(_ *admin, o *sandbox.Options) { o.Zones, o.PodsPerNode = 2, 0 })
	a.orchd(2, "plan", "update", "max_down=auto").says("not a count or a percent")
	a.orchd(2, "plan", "update", "batch=auto", "max_batch=auto").says("must be a count or a percent")
	a.orchd(2, "plan", a.write("own.yaml", "states: {s: {target: '*', batch: auto, cmd.run: 'true'}}")).says("kube.budgets_allow")
	a.orchd(0, "run", "update", "batch=auto", "max_batch=3")
	a.wantReboots("worker1", "worker2", "worker3", "worker4", "worker5", "worker6")
	out, nodes := map[string]string{}, a.Report().Kubernetes.Nodes
	for i, line := range a.story(sandbox.EventCordon, sandbox.EventUncordon) {
		node, what, _ := strings.Cut(line, " ")
		zone := nodes[node].Labels["topology.kubernetes.io/zone"]
		delete(out, node)
		for other, otherZone := range out {
			if i == 1 || zone != otherZone {
				t.Errorf("%s while %s was out", line, other)
			}
		}
		if what == sandbox.EventCordon {
			out[node] = zone
		}
	}

	var outline struct {
		States   []struct{ Partitions []struct{ Rounds [][]string } }
		Duration struct {
			Least float64 `json:"least_seconds"`
		} `json:"expected_duration"`
	}
	printed := a.orchd(0, "plan", "update", "batch=auto", "max_batch=3", "force=true", "--group", "workers", "-o", "json").stdout.String()
	if err := json.Unmarshal([]byte(printed), &outline); err != nil {
		t.Fatal(err)
	}
	var rounds [][]string
	for _, s := range outline.States {
		for _, partition := range s.Partitions {
			rounds = append(rounds, partition.Rounds...)
		}
	}
	if len(slices.Concat(rounds...)) != 6 || len(rounds[0]) != 1 || len(rounds) == 6 || outline.Duration.Least <= 0 {
		t.Errorf("rounds %q, and %v seconds", rounds, outline.Duration.Least)
	}
}

func TestATopologyThatNoNodeHasStopsTheRoll(t *testing.T) {
	a := newCluster(t, workersOnly)
	a.orchd(3, "run", "update", "batch=auto", "topology=topology.kubernetes.io/zoen").says("no Node has that label")
	a.orchd(3, "run", a.write("own.yaml", `states:
  s: {target: G@roles:worker, batch: auto, admit: [kube.budgets_allow: {topology: zone}], host.reboot: {}}
`)).says("no Node has that label")
	a.wantReboots()
	a.orchd(0, "plan", "update", "batch=auto", "topology=kubernetes.io/hostname")
}

func TestMaxBatchCapsAFixedBatchToo(t *testing.T) {
	a := newCluster(t, size(1, 4), upToDate("cp1"))
	a.orchd(0, "plan", "update", "batch=4", "max_batch=2").says("4 hosts, 2 at a time")
	a.orchd(0, "plan", "update", "batch=2", "max_batch=3").says("4 hosts, 2 at a time")
}

func TestTheWaitingTaintAlwaysGoes(t *testing.T) {
	// Each host stays in its hook until it has the file.
	const hook = "hooks: {pre-reboot: [{cmd.run: 'logger held; test -e /etc/open', retry: {attempts: 10000, interval: 200ms}}]}"
	a := newCluster(t, size(1, 4), upToDate("cp1"), withConfig(hook))
	holdAt := func(host string, args ...string) *process {
		t.Helper()
		seen := len(a.story(sandbox.EventLog))
		run := a.start(args...)
		if !eventually(func() bool { return slices.Contains(a.story(sandbox.EventLog)[seen:], host+" held") }) {
			t.Fatal(run.output())
		}
		return run
	}
	run := holdAt("worker1", "run", "update", "-o", "json")
	a.wantWaitingTaints("worker1", "worker2", "worker3", "worker4")
	run.signal(os.Interrupt).await("run.interrupting")
	a.open("worker1")
	run.exits(130)
	a.wantWaitingTaints()

	holdAt("worker2", "resume").kill()
	a.wantWaitingTaints("worker2", "worker3", "worker4")
	a.orchd(0, "abort", "--kill")
	a.wantWaitingTaints()

	// The admin node is lost, and with it the journal.
	holdAt("worker2", "run", "update").kill()
	a.wantWaitingTaints("worker2", "worker3", "worker4")
	if err := os.RemoveAll(filepath.Join(a.stateDir(), "runs")); err != nil {
		t.Fatal(err)
	}
	a.orchd(3, "run", a.write("refused.yaml", "states: {s: {precheck: true, assert: {that: false, message: never}}}"))
	a.wantWaitingTaints()
	a.open("worker2")
	a.orchd(0, "run", "update", "--limit", "worker2")
	a.wantWaitingTaints()
	a.wantCordons()
}

func TestSurgeGetsASingleReplicaPastItsBudget(t *testing.T) {
	a := newCluster(t, workersOnly, func(_ *admin, o *sandbox.Options) {
		o.Apps = []kubesim.App{{Name: "solo", Nodes: []string{"worker1"}, MinAvailable: 1}}
	})
	a.orchd(3, "plan", "update").says("surge=true")
	a.orchd(0, "plan", "update", "surge=true").says("scaled to two replicas")
	a.orchd(0, "run", "update", "surge=true").says("with a second replica for default/solo")
	a.wantReboots("worker1", "worker2")
	if lowest := a.Report().Kubernetes.LowestReady["default/solo"]; lowest != 1 {
		t.Errorf("solo fell to %d replicas", lowest)
	}
	// Were it left with two replicas, its budget would be no blocker.
	a.orchd(3, "plan", "update", "force=true").says("minAvailable is 1, of 1")
}
