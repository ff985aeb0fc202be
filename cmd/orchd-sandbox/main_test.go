package main

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"orchd/cmd/internal/sandbox"
)

func TestStatusAndMessage(t *testing.T) {
	for _, test := range []struct {
		args    []string
		status  int
		message string
	}{
		{[]string{"--", "sh", "-c", "exit 5"}, 5, "sandbox: reboots: none\n"},
		{[]string{"sh", "-c", "kill -TERM $$"}, 143, "sandbox: violations: none\n"},
		{[]string{"--", "no-such-command"}, 127, "no-such-command"},
		{nil, 2, "no COMMAND"},
		{[]string{"--workers=-1", "true"}, 2, "negative"},
		{[]string{"--up-to-date=wroker1", "true"}, 2, `no host matches "wroker1"`},
		{[]string{"--fault=dwon", "true"}, 2, "no such kind"},
		{[]string{"--fault=down=worker9", "true"}, 2, `no host "worker9"`},
		{[]string{"--fault=etcd-down=worker1", "true"}, 2, "needs an etcd member"},
		{[]string{"--fault=bare-pod", "true"}, 2, "needs Kubernetes"},
		{[]string{"--config=missing.yaml", "true"}, 2, "missing.yaml"},
	} {
		var stdout, stderr strings.Builder
		status := run(append([]string{"--hosts-only"}, test.args...), &stdout, &stderr)
		if status != test.status || !strings.Contains(stderr.String(), test.message) || stdout.Len() > 0 {
			t.Errorf("%q: status %d, stdout %q, stderr %q", test.args, status, &stdout, &stderr)
		}
	}
}

func TestCommandGetsFilesThatAreThenRemoved(t *testing.T) {
	var stdout, stderr strings.Builder
	reportFile := filepath.Join(t.TempDir(), "report.json")
	script := `test -s "$ORCHD_CONFIG" && grep -q 'server: https://127.0.0.12:' "$KUBECONFIG" && printf %s "$ORCHD_CONFIG"`
	if status := run([]string{"--report", reportFile, "--fault", "kubeconfig-direct=cp2", "--", "sh", "-c", script}, &stdout, &stderr); status != 0 {
		t.Fatalf("status %d: %s", status, &stderr)
	}
	if _, err := os.Stat(filepath.Dir(stdout.String())); !os.IsNotExist(err) {
		t.Errorf("the folder of %s is left: %v", &stdout, err)
	}
	var report sandbox.Report
	text, _ := os.ReadFile(reportFile)
	if err := json.Unmarshal(text, &report); err != nil || len(report.Kubernetes.Nodes) != 6 {
		t.Errorf("%v in the report %s", err, text)
	}
}

func TestSignalReachesTheCommand(t *testing.T) {
	child := exec.Command("sh", "-c", `trap 'exit 9' TERM; echo ready; while :; do sleep 0.05; done`)
	signals := make(chan os.Signal, 1)
	child.Stdout = signalOnWrite(signals)
	if status, err := supervise(child, signals); status != 9 || err != nil {
		t.Errorf("got %d, %v", status, err)
	}
}

type signalOnWrite chan<- os.Signal

func (s signalOnWrite) Write(data []byte) (int, error) {
	s <- syscall.SIGTERM
	return len(data), nil
}
