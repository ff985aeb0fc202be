package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

func TestHelpManAndVersion(t *testing.T) {
	a := newAdmin(t)
	a.orchd(0, "run", "update", "--help").says("drain_timeout=DURATION", "(default 10m)")
	a.orchd(0, "plan", "--help").says("force-removal").neverSays("apply-spec")
	a.orchd(0, "man").says(".TH ORCHD 1", `orchd pillar get [KEY.PATH]`, `\-\-show\-secrets`, ".B 130").neverSays("orchd man")
	a.orchd(0, "completion", "bash").says("__start_orchd")
	var build struct{ Version, Go string }
	if err := json.Unmarshal([]byte(a.orchd(0, "version", "-o", "json").output()), &build); err != nil || build.Version == "" {
		t.Errorf("got %+v, %v", build, err)
	}
}

func TestExport(t *testing.T) {
	a := newAdmin(t)
	a.write("mine.yaml", a.orchd(0, "export", "update").stdout.String())
	a.orchd(0, "export", "update", "--dir", "site").says("site/update.yaml", "site/apply-spec.yaml")
	a.orchd(0, "validate", "mine.yaml", "site/update.yaml")

	a.write("site/apply-spec.yaml", "steps: [{cmd.edited: }]")
	a.orchd(2, "validate", "site/update.yaml").says("cmd.edited")
	if err := os.Remove(filepath.Join(a.dir, "site/update.yaml")); err != nil {
		t.Fatal(err)
	}
	a.orchd(2, "export", "update", "--dir", "site").says("site/apply-spec.yaml exists").neverSays("Wrote")
	a.orchd(2, "export", "updat").says("no built-in orchestration", "upgrade")
}

func TestDoctorAndCompletion(t *testing.T) {
	a := newCluster(t, workersOnly, faults("unknown-host-key=worker2"), withConfig("pillar: {values: {groups: {edge: {target: worker1}}}}"))
	doctor := a.orchd(3, "doctor").says("1 check failed.")
	for _, line := range []string{`failed +host worker2 .*SHA256:`, `ok +hosts +commands run on 2 of 3`, `ok +API servers`, `ok +permissions`, `ok +etcd`} {
		if !regexp.MustCompile(line).MatchString(doctor.output()) {
			t.Errorf("no line matches %q:\n%s", line, doctor.output())
		}
	}
	a.wantUntouched()

	a.orchd(0, "__complete", "remove", "").says("cp1\nworker1\nworker2\n")
	a.orchd(0, "__complete", "status", "--group", "").says("edge\ncontrol-plane\n")
	a.orchd(0, "__complete", "run", "up").says("update\t", "upgrade\t").neverSays("removal")
	a.orchd(0, "__complete", "run", "update", "force=true", "").says("batch=\t").neverSays("force=\t")
	a.orchd(0, "__complete", "run", "removal", "target=").says("target=worker1\n")
	a.orchd(0, "__complete", "pillar", "get", "groups.").says("groups.edge\n")
}

func TestDoctorWithoutACluster(t *testing.T) {
	a := newAdmin(t)
	a.orchd(3, "doctor", "-o", "json").says(`"ok": false`, `"name": "cluster"`, "no host was checked")
}

func TestAFailureInTheSummaryAndTheReport(t *testing.T) {
	a := newCluster(t, plainHosts(2), withConfig("pillar: {values: {password: hunter2-hunter2}}"))
	a.write("fail.yaml", `states:
  greet:
    target: "*"
    batch: 1
    steps:
      - cmd.run: "true"
      - name: <i>greet</i>
        cmd.run: {script: 'seq 20; echo "<script>$P</script>"; exit 7', env: {P: "${{ pillar.password }}"}}
  later: {require: [greet], target: "*", cmd.run: "true"}`)
	run := a.orchd(1, "run", "fail.yaml").neverSays("hunter2").neverSays("| 11\n")
	id := strings.TrimSuffix(strings.Fields(run.stdout.String())[1], ":")
	run.says("Failed: <i>greet</i> on worker1, in state greet", "  | 12\n", "not finished: worker1 (failed at <i>greet</i>)", "still to do:  worker2")
	if !strings.HasSuffix(run.stdout.String(), "\n  orchd resume "+id+"\n") {
		t.Errorf("the last line is not the next command:\n%s", run.output())
	}
	a.orchd(0, "__complete", "resume", "").says(id + "\tfail failed\n")
	a.orchd(0, "report", id).says("&lt;script&gt;", "&lt;i&gt;greet", ">later</text>", `class="arrow"`).neverSays("<script").neverSays("hunter2")

	a.write("fail.yaml", "states: {}")
	a.orchd(1, "resume").says("fail.yaml has changed since the run began")
}
