package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"
)

// standalone is an admin without a cluster or hosts. It returns the folder of its runs.
func standalone(t *testing.T) (a *admin, runs string) {
	a = newAdmin(t)
	a.env = append(a.env, "ORCHD_CONFIG="+a.write("orchd.yaml", "kubernetes: false\nstate_dir: state"))
	return a, filepath.Join(a.dir, "state", "runs")
}

func TestAParameterNamedLikeASecretIsMasked(t *testing.T) {
	a, runs := standalone(t)
	file := a.write("x.yaml", `
params: {password: {required: true}, api_token: {default: hunter3}}
states:
  a: {cmd.local: {script: 'echo "$P $T"; exit 1', env: {P: "${{ params.password }}", T: "${{ params.api_token }}"}}}`)
	a.orchd(1, "run", file, "password=hunter2", "--yes").neverSays("hunter").says("******** ********")
	a.orchd(1, "resume").neverSays("hunter")
	for _, command := range []string{"show", "runs", "report"} {
		a.orchd(0, command).neverSays("hunter")
	}
	journals, _ := filepath.Glob(runs + "/*/journal.jsonl")
	if text, err := os.ReadFile(journals[0]); err != nil || strings.Contains(string(text), "hunter") {
		t.Errorf("the journal: %s, %v", text, err)
	}
}

func TestEscapeSequencesAreShownAsText(t *testing.T) {
	a, _ := standalone(t)
	file := a.write("x.yaml", `
description: "wipes\e[2J"
params: {p: {default: x, description: "a\e]0;title\a"}}
states:
  a: {steps: [{name: "step\e[2J", cmd.local: exit 1}]}`)
	hosts := a.write("hosts.yaml", "kubernetes: false\nhosts: {\"h\\e[2J\": {address: \"\\e[2J\"}}")
	for _, p := range []*process{
		a.orchd(0, "plan", file).says("step"), a.orchd(0, "run", file, "--help"), a.orchd(1, "run", file, "--yes").says("step"),
		a.orchd(0, "show").says("step"), a.orchd(2, "plan", file, "--offline", "--config", hosts),
	} {
		p.neverSays("\x1b").neverSays("\a")
	}
}

func TestStrayFoldersAreNoRuns(t *testing.T) {
	a, runs := standalone(t)
	file := a.write("x.yaml", "states: {a: {cmd.local: test -e "+a.dir+"/mended}}")
	a.orchd(1, "run", file, "--yes")
	for _, name := range []string{"archive", "29990101-000000-abcd.bak"} {
		if err := os.Mkdir(filepath.Join(runs, name), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	a.write("mended", "")
	a.orchd(0, "resume").says("Resuming", "archive is no run")
	a.orchd(0, "run", file, "--yes")
	a.orchd(0, "runs").says("abcd.bak is no run").neverSays("damaged")
}

func TestPruneKeepsWhatIsStillNeeded(t *testing.T) {
	a, runs := standalone(t)
	good, bad := a.write("good.yaml", "states: {a: {cmd.local: 'true'}}"), a.write("bad.yaml", "states: {a: {cmd.local: 'false'}}")
	a.orchd(0, "run", good, "--yes")
	a.orchd(1, "run", bad, "--yes")
	a.orchd(0, "run", good, "--yes")
	a.orchd(0, "run", good, "--yes")
	a.orchd(0, "run", a.write("free.yaml", "lock: none\nstates: {a: {cmd.local: 'true'}}"), "--yes")
	before, _ := os.ReadDir(runs)
	failed := before[1].Name()
	a.orchd(0, "prune", "--keep", "1", "--dry-run").says("would be deleted: 2")
	a.orchd(0, "prune", "--keep", "1").says("Runs deleted: 2", failed)
	if after, _ := os.ReadDir(runs); fmt.Sprint(after) != fmt.Sprint([]os.DirEntry{before[1], before[3], before[4]}) {
		t.Errorf("of %v, %v are left", before, after)
	}
	a.orchd(2, "resume", failed).says("has started since")
}

func TestADamagedDepartureIsPassedOver(t *testing.T) {
	a := newCluster(t, workersOnly)
	config, err := clientcmd.BuildConfigFromFlags("", a.KubeconfigPath())
	if err != nil {
		t.Fatal(err)
	}
	ledger := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "orchd"}, Data: map[string]string{"removed.old": "{"}}
	if _, err := kubernetes.NewForConfigOrDie(config).CoreV1().ConfigMaps("kube-system").Create(t.Context(), ledger, metav1.CreateOptions{}); err != nil {
		t.Fatal(err)
	}
	a.orchd(0, "plan", "update").says("removed.old", "damaged", "worker1")
}

func TestTooManyInlineStepsAreRefused(t *testing.T) {
	a, _ := standalone(t)
	file := a.write("x.yaml", "states:\n  a:\n    steps:\n"+strings.Repeat("      - cmd.local: x\n", 10001))
	a.orchd(2, "plan", file, "--offline").says("10000 steps")
}
