package local

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"orchd/modules/host"
	"orchd/modules/ssh"
)

// fifo makes a named pipe, on which a test and a script can meet.
func fifo(t *testing.T, dir, name string) string {
	t.Helper()
	path := filepath.Join(dir, name)
	if err := syscall.Mkfifo(path, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestRunsOnceForAReceipt(t *testing.T) {
	dir := t.TempDir()
	shell := Shell{Receipts: filepath.Join(dir, "receipts")}
	cmd := ssh.Command{Script: `echo >>"$D/ran"; cat; printf ' err' >&2; exit 3`, Env: map[string]string{"D": dir}, Stdin: "in", Receipt: "run1-a"}
	if got, err := shell.Run(t.Context(), cmd); err != nil || got != (ssh.Result{Status: 3, Stdout: "in err"}) {
		t.Fatalf("got %+v, %v", got, err)
	}
	runsAfterAnother := func(want int) {
		t.Helper()
		got, err := shell.Run(t.Context(), cmd)
		if ran, _ := os.ReadFile(filepath.Join(dir, "ran")); err != nil || got.Status != 3 || len(ran) != want {
			t.Fatalf("got %+v, %v after %d runs", got, err, len(ran))
		}
	}
	for i, prefix := range []string{"run2", "run1"} {
		if err := shell.Discard(prefix); err != nil {
			t.Fatal(err)
		}
		runsAfterAnother(i + 1)
	}
}

func TestBackgroundChildDoesNotHoldTheResult(t *testing.T) {
	gate := fifo(t, t.TempDir(), "gate")
	got, err := Shell{}.Run(t.Context(), ssh.Command{Script: `cat "$GATE" & echo done`, Env: map[string]string{"GATE": gate}})
	if err := errors.Join(err, os.WriteFile(gate, nil, 0o600)); err != nil || got.Stdout != "done\n" {
		t.Fatalf("got %+v, %v", got, err)
	}
}

func TestEndOfContextKillsTheChildren(t *testing.T) {
	dir := t.TempDir()
	alive := fifo(t, dir, "alive")
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	shell := Shell{Receipts: dir}
	cmd := ssh.Command{Script: `trap '' TERM; sleep 600 >"$ALIVE" & wait`, Env: map[string]string{"ALIVE": alive}, Receipt: "a"}
	ended := make(chan error)
	go func() {
		_, err := shell.Run(ctx, cmd)
		ended <- err
	}()
	child, err := os.Open(alive)
	if err != nil {
		t.Fatal(err)
	}
	defer child.Close()
	cancel()
	if _, err := io.ReadAll(child); err != nil { // returns once the child is dead
		t.Fatal(err)
	}
	if err := <-ended; !errors.Is(err, context.Canceled) {
		t.Fatalf("got %v", err)
	}
	if _, err := shell.Run(t.Context(), cmd); !errors.Is(err, ssh.ErrReceiptLost) {
		t.Fatalf("a killed script's receipt gave %v", err)
	}
}

func TestScriptOutlivesItsStarter(t *testing.T) {
	cmd := ssh.Command{Receipt: "a", Script: `: >"$DIR/started"; cat "$DIR/gate"; head -c 300000 /dev/zero && exit 7`}
	if dir := os.Getenv("STARTER_DIR"); dir != "" {
		cmd.Env = map[string]string{"DIR": dir}
		_, err := Shell{Receipts: dir}.Run(t.Context(), cmd)
		t.Fatalf("the starter was not killed: %v", err)
	}
	dir := t.TempDir()
	started, gate := fifo(t, dir, "started"), fifo(t, dir, "gate")
	starter := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	starter.Env = append(os.Environ(), "STARTER_DIR="+dir)
	starter.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := starter.Start(); err != nil {
		t.Fatal(err)
	}
	_, err := os.ReadFile(started)
	if err := errors.Join(err, syscall.Kill(-starter.Process.Pid, syscall.SIGKILL)); err != nil || starter.Wait() == nil {
		t.Fatalf("the starter was not killed: %v", err)
	}
	go func() { _ = os.WriteFile(gate, nil, 0o600) }()
	if got, err := (Shell{Receipts: dir}).Run(t.Context(), cmd); err != nil || got.Status != 7 {
		t.Fatalf("got %+v, %v", got, err)
	}
}

func TestOutputIsCappedAtLineEnds(t *testing.T) {
	var text strings.Builder
	for i := range 30000 {
		fmt.Fprintf(&text, "<%d>\n", i)
	}
	got := readUntil(strings.NewReader("<"+strings.Repeat("x", 5*keep)+">\n"+text.String()+"MARK\nlater"), "MARK")
	if len(got) > 2*keep+100 || !strings.HasSuffix(got, "<29999>\n") || !strings.Contains(got, "[lines left out: ") {
		t.Fatalf("got %d bytes", len(got))
	}
	for line := range strings.Lines(got) {
		if line[0] != '<' && line[0] != '[' {
			t.Fatalf("split a line: %.20q", line)
		}
	}
}

func TestAScriptThatWasClaimedButNeverStartedIsStarted(t *testing.T) {
	if host.LocalBootID() == "" {
		t.Skip("this machine has no boot ID")
	}
	for claimedIn, want := range map[string]error{host.LocalBootID(): nil, "": nil, "an earlier boot": ssh.ErrReceiptLost} {
		dir := t.TempDir()
		if err := os.WriteFile(receipt(dir).path("lock"), []byte(claimedIn), 0o600); err != nil {
			t.Fatal(err)
		}
		result, err := Shell{Receipts: filepath.Dir(dir)}.Run(t.Context(), ssh.Command{Script: "echo ran", Receipt: filepath.Base(dir)})
		if !errors.Is(err, want) || (result.Stdout == "ran\n") != (want == nil) {
			t.Errorf("claimed in %s: got %+v, %v", claimedIn, result, err)
		}
	}
}
