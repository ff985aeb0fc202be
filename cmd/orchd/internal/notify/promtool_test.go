//go:build e2e

package notify

import (
	"os"
	"os/exec"
	"testing"
)

func TestPromtoolAcceptsTheTextfile(t *testing.T) {
	file, err := os.Open(writeSample(t))
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	check := exec.Command("promtool", "check", "metrics")
	check.Stdin = file
	if complaints, err := check.CombinedOutput(); err != nil || len(complaints) > 0 {
		t.Errorf("promtool: %v\n%s", err, complaints)
	}
}
