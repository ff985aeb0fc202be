package main

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"orchd/cmd/internal/sandbox"
)

const everyHook = `hooks:
  update-pre-orchestration: [{cmd.run: logger pre-orchestration}]
  pre-drain: [{cmd.run: logger pre-drain}]
  pre-reboot: [{cmd.run: logger pre-reboot}]
  post-reboot: [{cmd.run: logger post-reboot}]
  post-uncordon: [{cmd.run: logger post-uncordon}]
  cleanup: [{cmd.run: logger cleanup}]
  post-start-services: [{cmd.run: logger migrate}]
`

func TestUpdateRollsTheClusterOnce(t *testing.T) {
	a := newCluster(t, withConfig(everyHook))
	before := a.Report().Kubernetes.Nodes
	events := a.orchd(0, "run", "orch/update.yaml", "-o", "json").events()
	for _, e := range events {
		if e.Time.IsZero() || e.Run == "" || e.Event == "" {
			t.Fatalf("an event lacks time, run or event: %+v", e)
		}
	}
	if last := events[len(events)-1]; last.Event != "run.finished" || last.Result != "ok" {
		t.Errorf("the last event is %+v", last)
	}
	a.wantReboots("cp1", "cp2", "cp3", "worker1", "worker2", "worker3")

	// Hosts that share a batch may come in any order, so their names are dropped.
	var want []string
	want = append(want, slices.Repeat([]string{"pre-orchestration"}, 6)...)
	for i, host := range a.Report().Reboots {
		if i == 3 {
			want = append(want, "migrate", "migrate", "migrate")
		}
		if strings.HasPrefix(host, "cp") != (i < 3) {
			t.Errorf("%s is number %d", host, i+1)
		}
		for _, what := range strings.Fields("pre-drain cordon pre-reboot reboot post-reboot uncordon post-uncordon cleanup") {
			want = append(want, host+" "+what)
		}
	}
	story := a.story(sandbox.EventLog, sandbox.EventCordon, sandbox.EventReboot, sandbox.EventUncordon)
	for i, line := range story {
		if _, what, _ := strings.Cut(line, " "); what == "migrate" || what == "pre-orchestration" {
			story[i] = what
		}
	}
	if diff := cmp.Diff(want, story); diff != "" {
		t.Error(diff)
	}
	for _, e := range a.Report().Events {
		if e.Kind == sandbox.EventReboot && e.Leader == e.Host {
			t.Errorf("%s was rebooted while it led etcd", e.Host)
		}
	}
	for name, node := range a.Report().Kubernetes.Nodes {
		if node.Cordoned || node.Annotations["orchd.io/hold"] != "" || !cmp.Equal(node.Labels, before[name].Labels) || !cmp.Equal(node.Taints, before[name].Taints) {
			t.Errorf("%s was not put back: %+v", name, node)
		}
	}
	snapshots, _ := filepath.Glob(filepath.Join(a.stateDir(), "snapshots", "*.db"))
	if len(snapshots) != 1 {
		t.Fatalf("snapshots: %q", snapshots)
	}
	if info, err := os.Stat(snapshots[0]); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("the snapshot: %v, %v", info, err)
	}

	seen := len(a.Report().Events)
	a.orchd(0, "run", "update").says("Nothing to do.")
	if more := a.Report().Events[seen:]; len(more) > 0 {
		t.Errorf("the second run did something: %v", more)
	}
}

func TestPlanChangesNothing(t *testing.T) {
	a := newCluster(t, workersOnly, withConfig(everyHook))
	a.orchd(0, "plan", "update").says("etcd-health: passed", "on worker1, worker2", "host.reboot").neverSays("on cp1")
	a.orchd(0, "plan", "update", "--graph", "dot").says(`"control-planes" -> "post-start-services";`)
	a.orchd(0, "plan", "update", "--graph", "mermaid").says("flowchart TD", `{{"etcd-health"}}`)
	if events := a.Report().Events; len(events) > 0 {
		t.Errorf("plan did something: %v", events)
	}
	for request := range a.Report().Kubernetes.Requests {
		if verb, _, _ := strings.Cut(request, " "); !slices.Contains([]string{"get", "list", "watch"}, verb) && request != "create selfsubjectaccessreviews" {
			t.Errorf("plan made the request %q", request)
		}
	}
}

func TestUpdateIsRefused(t *testing.T) {
	for name, c := range map[string]struct {
		options []option
		says    string
	}{
		"control plane down":   {[]option{faults("down=cp2")}, "cp2"},
		"too many down":        {[]option{size(1, 3), faults("down=worker1", "down=worker2")}, "max_down"},
		"two members":          {[]option{size(2, 1)}, "allow_downtime=true"},
		"no sudo":              {[]option{workersOnly, faults("no-sudo=worker2")}, "sudo"},
		"unknown host key":     {[]option{workersOnly, faults("unknown-host-key=worker2")}, "SHA256:"},
		"no right to evict":    {[]option{workersOnly, faults("forbid=create:pods/eviction")}, "eviction"},
		"budget never allows":  {[]option{workersOnly, faults("stuck-budget=worker2")}, "budget"},
		"pod with no owner":    {[]option{workersOnly, faults("bare-pod=worker2")}, "delete_unmanaged"},
		"pod with an emptyDir": {[]option{workersOnly, faults("emptydir-pod=worker2")}, "delete_emptydir"},
	} {
		t.Run(name, func(t *testing.T) {
			a := newCluster(t, c.options...)
			a.orchd(3, "plan", "update").says(c.says)
			a.orchd(3, "run", "update").says(c.says, "Nothing was changed")
			a.wantUntouched()
		})
	}
}

func TestUpdateCopes(t *testing.T) {
	for fault, c := range map[string]struct {
		args []string
		says string
	}{
		"slow-shutdown":   {},
		"stale-ready":     {},
		"slow-pod":        {},
		"attached-volume": {},
		"no-forwarding":   {},
		"tolerant-pod":    {says: "Warning"},
		"old-kernel":      {says: "came back on kernel"},
		"bare-pod":        {args: []string{"delete_unmanaged=true"}},
		"emptydir-pod":    {args: []string{"delete_emptydir=true"}},
	} {
		t.Run(fault, func(t *testing.T) {
			a := newCluster(t, workersOnly, faults(fault))
			a.orchd(0, append([]string{"run", "update", "--limit", "worker1"}, c.args...)...).says(c.says)
			a.wantReboots("worker1")
			a.wantCordons()
		})
	}
}

func TestFailureBeforeTheRebootLiftsTheCordon(t *testing.T) {
	for fault, c := range map[string]struct{ arg, says string }{
		"slow-pod":              {"drain_timeout=2s", "still stopping"},
		"uncordon-after-drain":  {"force=false", "not cordoned"},
		"pod-lands-after-drain": {"force=false", "not drained"},
	} {
		t.Run(fault, func(t *testing.T) {
			a := newCluster(t, workersOnly, faults(fault+"=worker1"))
			a.orchd(1, "run", "update", c.arg, "--limit", "worker1").says(c.says, "orchd resume")
			a.wantReboots()
			a.wantCordons()
		})
	}
}

func TestFailureAfterTheRebootKeepsTheCordonAndStops(t *testing.T) {
	for fault, c := range map[string]struct{ arg, says string }{
		"new-host-key":                  {"force=false", "SHA256:"},
		"daemonset-broken-after-reboot": {"validate_timeout=1s", "kube.validate"},
	} {
		t.Run(fault, func(t *testing.T) {
			a := newCluster(t, workersOnly, faults(fault+"=worker1"))
			a.orchd(1, "run", "update", c.arg).says(c.says, "Still cordoned by this run: worker1")
			a.wantReboots("worker1")
			a.wantCordons("worker1")
		})
	}
}

func TestBrokenNodeStopsLaterRunsUntilQuarantined(t *testing.T) {
	a := newCluster(t, size(1, 3), upToDate("cp1", "worker3"), faults("never-returns=worker1"))
	a.orchd(1, "run", "update", "reboot_timeout=1s").says("did not come back", "orchd quarantine worker1", "orchd remove worker1 --force")
	a.orchd(3, "run", "update").says("orchd quarantine worker1", "orchd remove worker1 --force", `Did not pass: the check "kube.none_stranded"`)
	a.wantReboots("worker1")
	a.orchd(2, "quarantine", "wroker1").says(`did you mean "worker1"`)
	a.orchd(0, "quarantine", "worker1").says("start a new run")
	a.orchd(3, "resume").says("worker1 back out of quarantine", "start a new run")
	a.orchd(0, "abort").neverSays("Failed:")
	a.orchd(5, "run", "update").says("Left out worker1")
	a.wantReboots("worker1", "worker2")
	a.wantCordons("worker1")

	a.write("forgetful.yaml", "states: {fence: {target: worker3, kube.cordon: }}")
	a.orchd(0, "run", "forgetful.yaml", "--limit", "worker3").says("Still cordoned by this run: worker3", "kube.uncordon")
	a.orchd(0, "runs").says("forgetful --limit worker3")
	a.write("checks.yaml", `states:
  first: {precheck: true, assert: {that: "${{ false }}", message: one cause}}
  quick: {precheck: true, steps: [{assert: {that: "${{ true }}", message: none}}, {assert: {that: "${{ false }}", message: another cause}}]}
  later: {precheck: true, require: [first], assert: {that: "${{ true }}", message: none}}`)
	a.orchd(3, "plan", "checks.yaml").says("one cause", "another cause", "later: not checked")
}

func TestBrokenSchedulerStopsTheRoll(t *testing.T) {
	a := newCluster(t, size(3, 1), upToDate("cp1", "cp3"), faults("scheduler-down-after-reboot=cp2"))
	a.orchd(1, "run", "update", "validate_timeout=3s").says("kube-scheduler on cp2")
	a.wantReboots("cp2")
	a.wantCordons("cp2")
}

func TestHostsThatAreLeftOutAreNamed(t *testing.T) {
	for _, fault := range []string{"down", "not-ready", "no-reboot-probe"} {
		t.Run(fault, func(t *testing.T) {
			a := newCluster(t, size(1, 4), upToDate("cp1", "worker1", "worker2", "worker4"), faults(fault+"=worker4"))
			a.orchd(5, "run", "update").says("Left out worker4")
			a.wantReboots("worker3")
		})
	}
}

func TestOperatorsCordonStays(t *testing.T) {
	a := newCluster(t, size(1, 3), upToDate("cp1", "worker2", "worker3"), faults("operator-cordon=worker1"))
	a.orchd(0, "run", "update")
	a.wantReboots("worker1")
	a.wantCordons("worker1")
}

func TestQuorumIsCheckedAgainBeforeTheReboot(t *testing.T) {
	a := newCluster(t, size(3, 1), upToDate("cp1", "cp3", "worker1"), faults("etcd-dies-during=cp2"))
	a.orchd(1, "run", "update").says("quorum")
	a.wantReboots()
	a.wantCordons()
}

func TestKubeconfigMayNameTheControlPlaneThatReboots(t *testing.T) {
	a := newCluster(t, size(3, 1), upToDate("cp2", "cp3", "worker1"), faults("kubeconfig-direct=cp1"))
	a.orchd(0, "run", "update")
	a.wantReboots("cp1")
}

func TestSingleControlPlaneIsUpdatedWithAWarning(t *testing.T) {
	a := newCluster(t, size(1, 1), upToDate("worker1"))
	a.orchd(0, "run", "update").says("will pause")
	a.wantReboots("cp1")
}

func TestDedicatedEtcdHostsAreUpdated(t *testing.T) {
	a := newCluster(t, size(1, 1), upToDate("cp1", "worker1"), func(_ *admin, o *sandbox.Options) { o.EtcdHosts = 3 })
	a.orchd(0, "run", "update")
	a.wantReboots("etcd1", "etcd2", "etcd3")
}

func TestOwnHostComesLast(t *testing.T) {
	a := newCluster(t, workersOnly, faults("self=worker1"))
	a.orchd(0, "run", "update").says("orchd resume")
	if got := a.Report().Reboots; !slices.Equal(got, []string{"worker2", "worker1"}) {
		t.Errorf("reboots: %q", got)
	}
}

func TestPendingPackagesCountOnlyWhenAsked(t *testing.T) {
	a := newCluster(t, size(1, 2), upToDate("*"), faults("pending-packages=worker2", "apt-locked=worker2"))
	a.orchd(0, "run", "update").says("Nothing to do.")
	a.orchd(0, "run", "update", "packages=true").says("pkg.upgraded changed")
	a.orchd(0, "run", "update", "packages=true").says("Nothing to do.")
	a.wantReboots("worker2")
}

func TestOwnFileCannotRebootAnUndrainedNode(t *testing.T) {
	a := newCluster(t, workersOnly)
	a.orchd(1, "run", a.write("own.yaml", "states:\n  bounce:\n    target: worker1\n    host.reboot:\n")).says("kube.drain")
	a.wantUntouched()
}

func TestMigrationsWaitForEveryControlPlane(t *testing.T) {
	a := newCluster(t, size(3, 1), upToDate("cp3", "worker1"), withConfig("hooks: {post-start-services: [{cmd.run: logger migrate}]}"))
	a.orchd(5, "run", "update", "--limit", "cp1").says("cp2")
	if story := a.story(sandbox.EventLog); len(story) > 0 {
		t.Errorf("migrations ran early: %q", story)
	}
}

func TestMigrationsThatFailedAreRunByTheNextRun(t *testing.T) {
	a := newCluster(t, size(1, 2), upToDate("worker2"), withConfig("hooks: {post-start-services: [{cmd.run: test -e /etc/open && logger migrate}]}"))
	a.orchd(1, "run", "update")
	a.open("cp1")
	a.orchd(0, "run", "update")
	a.orchd(0, "run", "update").says("Nothing to do")
	if diff := cmp.Diff([]string{"cp1 reboot", "cp1 migrate", "worker1 reboot"}, a.story(sandbox.EventLog, sandbox.EventReboot)); diff != "" {
		t.Error(diff)
	}
}
