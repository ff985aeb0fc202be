package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"orchd/cmd/internal/sandbox"
)

// badRoll writes a file, and restarts a kubelet that then dies.
const badRoll = `
extends: roll
let: {due: "${{ 'worker' in host.roles }}"}
blocks:
  change:
    - file.managed: {path: /etc/site.conf, content: "bad on ${{ host.name }}\n", mode: "0600", owner: ops}
    - file.managed: {path: /etc/site.d/new.conf, content: new}
    - service.stopped: {name: cron, disable: true}
    - service.restarted: kubelet
    - cmd.run: if grep -q bad /etc/site.conf; then systemctl stop kubelet; exit 1; fi
`

const oldFiles = `test "$(cat /etc/site.conf) $(stat -c %a:%U:%G /etc/site.conf)" = "old 640:root:adm" && test ! -e /etc/site.d/new.conf`

func (a *admin) on(script string, hosts ...string) {
	a.t.Helper()
	for _, host := range hosts {
		if err := a.Shell(host, script); err != nil {
			a.t.Fatalf("%s: %s: %v", host, script, err)
		}
	}
}

// withOldFile is a cluster of three hosts that need nothing, and have an /etc/site.conf.
func withOldFile(t *testing.T, options ...option) *admin {
	a := newCluster(t, append(options, size(1, 2), upToDate("cp1", "worker1", "worker2"))...)
	a.on("echo old >/etc/site.conf && chown root:adm /etc/site.conf && chmod 640 /etc/site.conf", "cp1", "worker1", "worker2")
	return a
}

// setPillar adds a pillar to the config, in place of the one before.
func (a *admin) setPillar(yaml string) {
	const mark = "\n# test\n"
	text, err := os.ReadFile(a.ConfigPath())
	base, _, _ := strings.Cut(string(text), mark)
	if err != nil || os.WriteFile(a.ConfigPath(), []byte(base+mark+yaml+"\n"), 0o600) != nil {
		a.t.Fatal("cannot edit the config", err)
	}
}

// moveOffice leaves the admin machine knowing as little as another one.
func (a *admin) moveOffice() {
	if err := os.RemoveAll(filepath.Join(a.stateDir(), "runs")); err != nil {
		a.t.Fatal(err)
	}
}

func (a *admin) runStatuses() (statuses []string) {
	var rows []struct{ Status string }
	if err := json.Unmarshal([]byte(a.orchd(0, "runs", "-o", "json").stdout.String()), &rows); err != nil {
		a.t.Fatal(err)
	}
	for _, row := range rows {
		statuses = append(statuses, row.Status)
	}
	return statuses
}

func TestAFailedNodeIsRolledBackAndTheChangeNotRepeated(t *testing.T) {
	a := withOldFile(t)
	file := a.write("bad.yaml", badRoll)
	a.orchd(0, "plan", file).says("Cannot be undone by a rollback: what scripts do.")
	a.orchd(1, "run", file, "on_failure=rollback").says("worker1 was rolled back and works again, after cmd.run failed")
	a.on(oldFiles+" && systemctl is-active kubelet cron && systemctl is-enabled cron", "worker1", "worker2")
	a.on(`test "$(stat -c %a /var/lib/orchd/undo/*)" = 700 && test ! -e /var/lib/orchd/undo/*/saved`, "worker1")
	a.wantCordons()
	a.wantReboots()

	a.moveOffice()
	a.orchd(3, "run", file).says("was rolled back on worker1", "retry_rolled_back=true")
	a.orchd(3, "run", file, "--limit", "worker2")
	a.orchd(0, "plan", file, "retry_rolled_back=true")
	a.orchd(0, "run", a.write("bad.yaml", strings.Replace(badRoll, "bad on", "good on", 1)), "--limit", "worker1")
}

func TestARollbackSaysWhatAHookHasChangedAgain(t *testing.T) {
	a := withOldFile(t, withConfig("hooks: {pre-reboot: [{file.managed: {path: /etc/site.conf, content: new}}]}"))
	a.orchd(0, "run", "update", "force=true", "--limit", "worker1")
	a.orchd(0, "rollback").says("worker1 is not wholly rolled back", "/etc/site.conf again")
	a.on("cat /var/lib/orchd/undo/*/old/* | grep -q old", "worker1")
}

func TestALookAtAChangeDoesNotHideItFromARollback(t *testing.T) {
	a := withOldFile(t)
	a.orchd(0, "run", a.write("good.yaml", strings.Replace(badRoll, "bad on", "good on", 1)), "--limit", "worker1")
	a.orchd(0, "exec", "worker1", "--", "cat", "/etc/site.conf").says("good on worker1")
	a.orchd(0, "maintenance", "start", "worker2")
	a.orchd(0, "maintenance", "end", "worker2")
	a.orchd(0, "rollback")
	a.on(oldFiles, "worker1")
}

func TestAMisspeltHostInAGroupIsNamed(t *testing.T) {
	a := withOldFile(t)
	a.setPillar("pillar: {values: {groups: {ingress: {target: 'L@wroker1,worker2'}}}}")
	a.orchd(0, "plan", "update").says("the group ingress names no known host with wroker1")
}

func TestAScriptCannotBeRolledBack(t *testing.T) {
	a := withOldFile(t)
	file := a.write("script.yaml", "extends: roll\nblocks: {change: [cmd.run: exit 1]}")
	a.orchd(1, "run", file, "on_failure=rollback", "--limit", "worker1").says("nothing could be undone on worker1").neverSays("was rolled back")
	a.orchd(3, "rollback").says("can be undone")
	a.wantCordons("worker1")
}

func TestRollbackMendsADeadNodeFirstAndClosesTheRun(t *testing.T) {
	a := withOldFile(t)
	file := a.write("bad.yaml", badRoll+`      when: host.name == 'worker2'`)
	a.orchd(1, "run", file).says("orchd rollback 2")

	a.on("echo mine >/etc/site.d/new.conf", "worker1")
	a.orchd(3, "rollback").says("has changed /etc/site.d/new.conf on worker1")
	a.orchd(0, "plan", "rollback", "overwrite=/etc/site.d/new.conf").says("would put back files /etc/site.conf, /etc/site.d/new.conf", "cannot undo what scripts do")
	var order []string
	for _, e := range a.orchd(0, "rollback", "overwrite=/etc/site.d/new.conf", "-o", "json").events() {
		if e.Name == "undo.restore" && e.Result == "changed" {
			order = append(order, e.Host)
		}
	}
	if !slices.Equal(order, []string{"worker2", "worker1"}) {
		t.Errorf("rolled back %q", order)
	}
	a.on(oldFiles, "worker1", "worker2")
	a.wantCordons()
	if got := a.runStatuses(); !slices.Equal(got, []string{"ok", "refused", "aborted"}) {
		t.Errorf("the runs are %q", got)
	}
	cordons := a.story(sandbox.EventCordon)
	a.orchd(0, "rollback").says("Nothing to do.")
	if again := a.story(sandbox.EventCordon); !slices.Equal(again, cordons) {
		t.Errorf("the second rollback cordoned %q", again[len(cordons):])
	}
}

const (
	firstSpec  = `pillar: {values: {spec: {files: {/etc/motd: {content: one}}}}}`
	secondSpec = `pillar: {values: {spec: {packages: {jq: "", chrony: "4.4-1", openssl: {absent: true}}, files: {/etc/motd: {content: two}, /etc/site.conf: {absent: true}}}}}`
	packages   = `test "$(dpkg-query -W -f '${Version} ' jq chrony openssl)" = `
)

func TestAKilledRollbackOfASpecResumes(t *testing.T) {
	a := withOldFile(t)
	a.setPillar(firstSpec)
	a.orchd(0, "adopt")
	a.setPillar(secondSpec)
	a.orchd(0, "run", "update", "--limit", "worker1")
	a.on(packages+`"1.6-2.1 4.4-1  " && test ! -e /etc/site.conf`, "worker1")

	a.moveOffice()
	a.start("rollback").await("undo.restore changed").kill()
	a.orchd(4, "rollback")
	a.orchd(0, "resume")
	a.on(packages+`" 4.3-2 3.0.14-1 " && test ! -e /etc/motd && `+oldFiles, "worker1")
	a.wantReboots("worker1", "worker1")
	a.wantCordons()
	a.orchd(0, "status", "--limit", "worker1").says("spec changed")
	a.orchd(3, "run", "update", "--limit", "cp1").says("was rolled back on worker1")
	a.setPillar(firstSpec)
	a.orchd(0, "status").neverSays("NeedsUpdate")
}

func TestRollbackTakesOverAKilledRun(t *testing.T) {
	a := withOldFile(t)
	a.setPillar(secondSpec)
	a.start("run", "update", "--limit", "worker1").await("files.managed changed").kill()
	a.orchd(0, "rollback")
	a.on(oldFiles, "worker1")
	a.wantCordons()
	if got := a.runStatuses(); !slices.Equal(got, []string{"ok", "aborted"}) {
		t.Errorf("the runs are %q", got)
	}
}

func TestAKilledRecoveryResumes(t *testing.T) {
	a := withOldFile(t)
	a.start("run", a.write("bad.yaml", badRoll), "on_failure=rollback").await("recover: kube.cordon").kill()
	a.orchd(1, "resume").says("worker1 was rolled back")
	a.on(oldFiles, "worker1", "worker2")
	a.wantCordons()
}

func TestAnUpgradeOfPackagesIsRolledBackAndNotRepeated(t *testing.T) {
	a := withOldFile(t, faults("pending-packages"), withConfig("hooks: {post-reboot: [cmd.run: 'dpkg-query -W openssl | grep -q 3.0.14']}"))
	a.orchd(1, "run", "update", "packages=true", "on_failure=rollback", "--limit", "worker1").says("worker1 was rolled back")
	a.wantReboots("worker1", "worker1")
	a.orchd(0, "status", "--packages", "--limit", "worker1").says("pending packages")
	a.orchd(3, "run", "update", "packages=true", "--limit", "worker2").says("was rolled back on worker1")
	a.orchd(0, "plan", "update", "force=true")
	a.on("apt-mark hold openssl", "worker1", "worker2")
	a.orchd(0, "plan", "update", "packages=true", "--limit", "worker2")
}

func TestPlanShowsHowFilesChange(t *testing.T) {
	a := withOldFile(t)
	a.on(`printf 'host = a\npin = former-value\n' >/etc/db.conf`, "cp1", "worker1", "worker2")
	a.setPillar(`pillar: {secrets: [pin], values: {pin: present-value}}`)
	file := a.write("files.yaml", `
states:
  files:
    target: "*"
    files.managed:
      files:
        /etc/db.conf: {content: "host = b\npin = ${{ pillar.pin }}\n", mode: "0600"}
        /etc/site.conf: {absent: true}
`)
	a.orchd(0, "plan", file).neverSays("-value").
		says("change /etc/db.conf on cp1, worker1, worker2: mode 644 to 600\n", "-host = a\n", "+host = b\n", "-pin = ", "remove /etc/site.conf on cp1")
	var plan struct {
		Files []struct {
			Hosts []string
			Diff  string
		}
	}
	err := json.Unmarshal([]byte(a.orchd(0, "plan", file, "-o", "json").neverSays("-value").stdout.String()), &plan)
	if err != nil || len(plan.Files) != 2 || len(plan.Files[0].Hosts) != 3 || !strings.Contains(plan.Files[0].Diff, "+host = b") {
		t.Errorf("got %+v, %v", plan, err)
	}
}
