package main

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"orchd/cmd/internal/sandbox"
)

const (
	noUpdateRequired = "No rolling update required."
	pillarFile       = "pillar: {files: [pillar.yaml]}\n"
)

// wantStale fails unless status names exactly these hosts, each for a reason with these words.
func (a *admin) wantStale(words string, hosts ...string) {
	a.t.Helper()
	var status struct {
		Nodes []struct {
			Name, Group string
			NeedsUpdate bool `json:"needs_update"`
			Reasons     []string
		}
	}
	p := a.orchd(0, "status", "-o", "json")
	if err := json.Unmarshal([]byte(p.stdout.String()), &status); err != nil {
		a.t.Fatal(err)
	}
	var got []string
	for _, node := range status.Nodes {
		if node.NeedsUpdate && node.Group != "" && strings.Contains(strings.Join(node.Reasons, "\n"), words) {
			got = append(got, node.Name)
		} else if node.NeedsUpdate || len(node.Reasons) > 0 {
			a.t.Errorf("%s: %q", node.Name, node.Reasons)
		}
	}
	if slices.Sort(got); !slices.Equal(got, hosts) {
		a.t.Errorf("status names %q, want %q for %q:\n%s", got, hosts, words, p.output())
	}
}

func TestStatusIsATableOfGroups(t *testing.T) {
	a := newCluster(t, size(1, 3), upToDate("cp1", "worker2", "worker3"), faults("down=worker3"))
	text := regexp.MustCompile(` +`).ReplaceAllString(a.orchd(0, "status").stdout.String(), " ")
	for _, want := range []string{
		"NAME STATUS NEEDUPDATE READY DOWN NODES\ncontrol-plane Ready 0 1 0 1\nworkers NeedsUpdate 1 1 1 3\n",
		"worker1 (workers)\n reboot needed", "worker3 (workers)\n down", "An update is required on 1 node.",
	} {
		if !strings.Contains(text, want) {
			t.Errorf("no %q in\n%s", want, text)
		}
	}
	for _, command := range [][]string{{"status"}, {"adopt"}, {"run", "update"}} {
		a.orchd(2, append(command, "--group", "worker")...).says(`did you mean "workers"`)
	}
	a.wantUntouched()
}

func TestOnlyAChangedSpecMakesANodeStale(t *testing.T) {
	a := newCluster(t, size(1, 2), upToDate("*"), withConfig(pillarFile+"hooks: {post-reboot: [{cmd.run: test -e /etc/open}]}"))
	const base = "spec: {packages: {jq: ''}, files: {/etc/site: {content: one, mode: 0644}}, tuning: 1}\n"
	const changed = base + "groups: {edge: {target: worker2, spec: {files: {/etc/site: {content: two}}}}}"
	a.write("pillar.yaml", "other: 1")
	a.orchd(0, "status").says(noUpdateRequired)
	a.write("pillar.yaml", base)
	a.wantStale("no revision is recorded", "cp1", "worker1", "worker2")
	a.orchd(0, "adopt").says("Recorded revision")
	a.onHost("worker1", "! test -e /etc/site")
	a.wantUntouched()

	a.write("pillar.yaml", changed)
	a.wantStale("spec changed: files (/etc/site)", "worker2")
	a.write("pillar.yaml", `# changed back, in other words
groups: {workers: {batch: 2}, edge: {target: worker2}}
spec:
  tuning: "1"
  files: {"/etc/site": {mode: "644", content: 'one'}}
  packages: {jq: }
`)
	a.wantStale("")

	a.write("pillar.yaml", changed)
	adopted := a.Report().Kubernetes.Nodes["worker2"].Annotations["orchd.io/spec-revision"]
	a.orchd(1, "run", "update")
	if got := a.Report().Kubernetes.Nodes["worker2"].Annotations["orchd.io/spec-revision"]; got != adopted || got == "" {
		t.Errorf("an update that was never validated changed the revision from %q to %q", adopted, got)
	}
	a.open("worker2")
	a.orchd(0, "resume")
	a.wantReboots("worker2")
	a.onHost("worker2", `test "$(cat /etc/site)" = two && dpkg-query -W jq`)
	a.wantStale("")

	a.onHost("worker2", "rm /etc/open")
	a.write("pillar.yaml", base)
	a.orchd(1, "run", "update")
	a.write("pillar.yaml", changed)
	a.wantStale("back to the recorded one", "worker2")
	a.open("worker2")
	a.orchd(0, "run", "update")
	a.onHost("worker2", `test "$(cat /etc/site)" = two`)
	a.wantStale("")
}

func TestADateOrARequestRollsANodeOnce(t *testing.T) {
	a := newCluster(t, size(1, 2), upToDate("*"), withConfig(pillarFile))
	a.write("pillar.yaml", "rollout_after: 2999-01-01\ngroups: {workers: {rollout_after: 2001-01-01}}")
	a.orchd(0, "status").says("A rollout is due at 2999-01-01T00:00:00Z", noUpdateRequired)
	a.editNode("worker1", `{"metadata": {"annotations": {"orchd.io/needs-update": "new firmware"}}}`)
	a.wantStale("new firmware", "worker1")

	a.write("pillar.yaml", "groups: {workers: {rollout_after: "+time.Now().Format(time.RFC3339Nano)+"}}")
	a.wantStale("has come; created", "worker1", "worker2")
	a.orchd(0, "run", "update", "--limit", "worker1")
	a.wantStale("has come; created", "worker2")
	a.orchd(0, "run", "update")
	a.wantReboots("worker1", "worker2")
	a.wantStale("")
}

func TestGroupsRollInTurnWithTheirOwnBatch(t *testing.T) {
	a := newCluster(t, size(1, 5), withConfig(`pillar: {values: {groups: {
  edge: {target: "L@worker3,worker4,worker5", batch: 3}, control-plane: {batch: 5}}}}`))
	a.orchd(0, "plan", "update").says("edge: 3 hosts, 3 at a time", "workers: 2 hosts, 1 at a time")
	a.orchd(0, "plan", "update", "batch=2").says("edge: 3 hosts, 2 at a time", "workers: 2 hosts, 2 at a time")

	a.orchd(0, "run", "update", "--group", "edge", "--group", "control-plane", "--limit", "not worker5")
	a.wantStale("reboot needed", "worker1", "worker2", "worker5")
	a.orchd(0, "run", "update", "batch=2")
	story := a.story(sandbox.EventCordon, sandbox.EventUncordon)
	if len(story) != 12 || story[1] != "cp1 uncordon" || story[7] != "worker5 uncordon" {
		t.Errorf("a group began before the last had ended: %q", story)
	}
}
