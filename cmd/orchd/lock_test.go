package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"orchd/cmd/internal/sandbox"
	"orchd/engine/store"
)

const (
	unlockedHello = "lock: none\nstates: {s: {target: cp1, cmd.run: logger hello}}"
	localHello    = "lock: local\nstates: {s: {target: 'G@roles:control-plane', batch: 1, cmd.run: logger hello}}"
	localGate     = "lock: local\nstates: {s: {target: cp1, steps: [{cmd.run: '" + gate + "'}, {cmd.run: logger next}]}}"

	failingAfterTheReboot = "hooks: {post-reboot: [{cmd.run: test -e /etc/open}]}"
)

func (a *admin) stopAPI(hosts ...string) {
	for _, host := range hosts {
		if err := a.Inject("api-down=" + host); err != nil {
			a.t.Fatal(err)
		}
	}
}

// addresses has the other admin node discover the hosts, so that this one still remembers none.
func (a *admin) addresses() map[string]string {
	a.orchd(0, "status", a.elsewhere())
	files, _ := filepath.Glob(filepath.Join(filepath.Dir(a.ConfigPath()), "elsewhere", "hosts-*.json"))
	if len(files) != 1 {
		a.t.Fatalf("remembered: %q", files)
	}
	var file struct{ Content store.Discovery }
	data, _ := os.ReadFile(files[0])
	if err := json.Unmarshal(data, &file); err != nil {
		a.t.Fatal(err)
	}
	addresses := map[string]string{}
	for _, h := range file.Content.Hosts {
		addresses[h.Name] = h.Address
	}
	return addresses
}

func TestARunWithoutALockGoesBesideOthers(t *testing.T) {
	a := newCluster(t, size(1, 2), upToDate("cp1", "worker2"), withConfig(gatedPreReboot))
	hello := a.write("hello.yaml", unlockedHello)
	update := a.start("run", "update")
	a.awaitEvent(sandbox.EventLog, "worker1 begin")
	a.orchd(0, "run", hello)
	a.orchd(4, "run", "update").says("(update)")
	update.kill()
	a.orchd(0, "run", hello)
	a.orchd(4, "run", "update").says("(update) was killed")
	a.open("worker1")
	a.orchd(0, "resume")
	a.wantReboots("worker1")
}

func TestARunWithoutALockBlocksNobody(t *testing.T) {
	a := newCluster(t, workersOnly)
	run := a.start("run", a.write("slow.yaml", "lock: none\nstates: {s: {target: cp1, cmd.run: '"+gate+"'}}"))
	a.awaitEvent(sandbox.EventLog, "cp1 begin")
	a.orchd(4, "resume").says("is running")
	a.orchd(0, "run", "update", "--limit", "worker1")
	run.kill()
	a.orchd(0, "run", "update")
	a.open("cp1")
	a.orchd(0, "resume", strings.TrimSuffix(strings.Fields(run.stdout.String())[1], ":"))
	a.wantLog("cp1 begin", "cp1 end")
}

func TestARunWithoutALockHidesNoFailure(t *testing.T) {
	textfile := filepath.Join(t.TempDir(), "orchd.prom")
	a := newCluster(t, workersOnly, withConfig(fmt.Sprintf("%s\nnotify: {textfile: %q}", failingAfterTheReboot, textfile)))
	a.orchd(1, "run", "update", "--limit", "worker1")
	a.orchd(0, "run", a.write("hello.yaml", unlockedHello))
	if metrics, _ := os.ReadFile(textfile); !strings.Contains(string(metrics), `"update"`) || strings.Contains(string(metrics), "hello") {
		t.Errorf("the textfile is not about the update:\n%s", metrics)
	}
	a.open("worker1")
	a.orchd(0, "resume").says("Resuming run")
	a.wantCordons()
}

func TestResumeNamesTheCordonOfAnOvertakenRun(t *testing.T) {
	a := newCluster(t, workersOnly, withConfig(failingAfterTheReboot))
	a.orchd(1, "run", "update", "--limit", "worker1")
	failed := filepath.Base(filepath.Dir(a.journal()))
	a.orchd(0, "run", a.write("own.yaml", "states: {s: {cmd.local: 'true'}}"))
	a.orchd(3, "resume").says("worker1 is still cordoned by run "+failed, "orchd abort "+failed)
	a.orchd(0, "abort", failed)
	a.wantCordons()
	a.orchd(0, "resume").says("nothing to resume")
}

func TestRememberedHostsServeWhileTheAPIIsDown(t *testing.T) {
	a := newCluster(t, size(1, 1))
	hello := a.write("hello.yaml", `lock: none
states: {s: {target: cp1, cmd.run: {argv: [logger, "${{ hosts.filter(h, h.up).map(h, h.name).join(',') }}"]}}}`)
	a.orchd(0, "status")
	if err := a.Inject("down=worker1"); err != nil {
		t.Fatal(err)
	}
	a.stopAPI("cp1")
	a.orchd(0, "run", hello).says("because discovery failed")
	a.wantLog("cp1 cp1")
	a.orchd(3, "run", hello, a.elsewhere())
}

func TestALocalLockKeepsASecondMachineOut(t *testing.T) {
	a := newCluster(t, size(1, 1))
	slow, hello := a.write("slow.yaml", localGate), a.write("hello.yaml", localHello)
	a.orchd(0, "status")
	a.orchd(0, "status", a.elsewhere())
	a.stopAPI("cp1")
	run := a.start("run", slow)
	a.awaitEvent(sandbox.EventLog, "cp1 begin")
	a.orchd(4, "run", hello).says("(slow)")
	a.orchd(4, "run", hello, a.elsewhere()).says("(slow)", "has claimed cp1")
	a.orchd(4, "rescue", "--yes", a.elsewhere()).says("(slow)", "has claimed cp1")
	run.kill()
	a.orchd(4, "run", hello, a.elsewhere()).says("has claimed cp1")
	a.open("cp1")
	a.orchd(0, "resume")
	a.orchd(0, "run", hello, a.elsewhere())
	a.wantLog("cp1 begin", "cp1 end", "cp1 next", "cp1 hello")
}

func TestALocalLockHeedsTheLeaseWhileTheAPIAnswers(t *testing.T) {
	a := newCluster(t, size(1, 1))
	run := a.start("run", a.write("slow.yaml", strings.TrimPrefix(localGate, "lock: local")))
	a.awaitEvent(sandbox.EventLog, "cp1 begin")
	hello := a.write("hello.yaml", localHello)
	a.orchd(4, "run", hello, "--via", a.addresses()["cp1"], a.elsewhere()).says("has held the cluster")
	a.open("cp1")
	run.exits(0)
	a.orchd(0, "run", hello, a.elsewhere())
}

func TestAHolderWhoseClaimHasLapsedActsNoMore(t *testing.T) {
	a := newCluster(t, size(1, 1))
	cp1 := a.addresses()["cp1"]
	run := a.start("run", a.write("slow.yaml", localGate), "--via", cp1, "--kubeconfig", "missing")
	a.awaitEvent(sandbox.EventLog, "cp1 begin")
	run.signal(syscall.SIGSTOP)
	a.onHost("cp1", `for claim in /run/orchd-claim/holder-*; do echo "1 long ago" >"$claim"; done`)
	a.orchd(0, "run", a.write("hello.yaml", localHello), a.elsewhere())
	a.open("cp1")
	run.signal(syscall.SIGCONT).exits(1).says("has worked on cp1 since")
	a.orchd(2, "resume").says("has started since")
	a.wantLog("cp1 begin", "cp1 hello", "cp1 end")
}

func TestViaLearnsTheOtherControlPlanes(t *testing.T) {
	a := newCluster(t, size(3, 1))
	hello := a.write("hello.yaml", localHello)
	address := a.addresses()
	a.stopAPI("cp1", "cp2", "cp3")
	a.orchd(3, "run", hello).says("--via HOST")
	a.orchd(3, "run", hello, "--via", address["worker1"]).says("it is no control plane")
	a.orchd(2, "run", hello, "--via", "root@"+address["cp1"]).says("--via")
	a.orchd(2, "run", "update", "--via", address["cp1"]).says("lock: local")
	a.orchd(0, "plan", hello, "--via", address["cp2"]).says("cp1", "cp3")
	a.orchd(0, "run", hello, "--via", address["cp2"], "--kubeconfig", "missing").says("over SSH alone")
	a.wantLog("cp1 hello", "cp2 hello", "cp3 hello")
}
