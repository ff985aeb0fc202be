package ssh

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

func run(t testing.TB, h *Host, cmd Command) Result {
	t.Helper()
	result, err := h.Run(t.Context(), cmd)
	if err != nil {
		t.Fatalf("%.60q: %v", cmd.Script, err)
	}
	return result
}

func wantOutput(t testing.TB, h *Host, cmd Command, want string) {
	t.Helper()
	if got := run(t, h, cmd); got != (Result{Stdout: want}) {
		t.Fatalf("%q gave %+v, want %q", cmd.Script, got, want)
	}
}

func wantError(t testing.TB, err, class error, words ...string) {
	t.Helper()
	if !errors.Is(err, class) {
		t.Fatalf("got %v, want %v", err, class)
	}
	for _, word := range words {
		if !strings.Contains(err.Error(), word) {
			t.Errorf("%q is not in: %v", word, err)
		}
	}
}

type outcome struct {
	Result
	err error
}

func background(ctx context.Context, h *Host, cmd Command) <-chan outcome {
	done := make(chan outcome, 1)
	go func() {
		result, err := h.Run(ctx, cmd)
		done <- outcome{result, err}
	}()
	return done
}

// checkExactResults holds for every server, login shell and sh.
func checkExactResults(t *testing.T, h *Host) {
	t.Helper()
	// Short output takes a way of its own, through the shell's `read`.
	for _, text := range []string{"a", "\n", "a\n\n", " a \tb\\\n c", "a\x00b\n", "\x01\x7f\r\n", "a\x81b\n", "\x81\x82\x83\x84\x88\xff", "é\n", "%s -n"} {
		wantOutput(t, h, Command{Script: "cat", Stdin: text}, text)
	}
	const awkward = "-n 'a' \"b\" $(exit) `exit` \\n %s\r\n\x01\x7f\x81\xff é\n\n"
	binary := make([]byte, 2<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(binary)
	for _, c := range []struct {
		Command
		want Result
	}{
		{Command{}, Result{}},
		{Command{Script: "#!/bin/sh\nprintf a; printf 'b\\n\\n' >&2; exit 255"}, Result{Status: 255, Stdout: "a", Stderr: "b\n\n"}},
		{Command{Script: `printf %s "$V"`, Env: map[string]string{"V": awkward}}, Result{Stdout: awkward}},
		{Command{Script: "cat", Stdin: "\x00" + awkward}, Result{Stdout: "\x00" + awkward}},
		{Command{Script: "cat", Stdin: "'; exit; '\\\n"}, Result{Stdout: "'; exit; '\\\n"}},
		{Command{Script: "sha256sum", Stdin: string(binary)}, Result{Stdout: fmt.Sprintf("%x  -\n", sha256.Sum256(binary))}},
		{Command{Script: "cat", Stdin: string(binary[:1e5]), OutputLimit: 1e5}, Result{Stdout: string(binary[:1e5])}},
		{Command{Script: "cd /; export LEAK=1; set -e; cat; exec >&-"}, Result{}},
		{Command{Script: `echo "$LEAK$V$#"; set | grep -c '^orchd_'`}, Result{Status: 1, Stdout: "0\n0\n"}},
		{Command{Script: "(sleep 1; echo late; exec sleep 20) & echo early; exit 3"}, Result{Status: 3, Stdout: "early\n"}},
		{Command{Script: "echo a >&2; echo b >/dev/stderr; cat; echo d >/dev/stdout; exit 4", Stdin: "c"}, Result{Status: 4, Stdout: "cd\n", Stderr: "a\nb\n"}},
	} {
		if got := run(t, h, c.Command); got != c.want {
			t.Errorf("%q gave %.200q, want %.200q", c.Script, fmt.Sprint(got), fmt.Sprint(c.want))
		}
	}
	for script, status := range map[string]int{"echo 'open": 2, "kill 0": 143} {
		if got := run(t, h, Command{Script: script}); got.Status != status {
			t.Errorf("%q gave %+v, want status %d", script, got, status)
		}
	}
}

func checkCappedOutput(t *testing.T, h *Host) {
	t.Helper()
	const line = "0123456789 a secret"
	for _, wait := range []string{":", `until [ -e "${0%.sh}.out.tail" ]; do sleep 0.1; done`} {
		got := run(t, h, Command{Script: "echo first; yes '" + line + "' | head -n 100000; echo last; echo short >&2; " + wait})
		rest := strings.ReplaceAll(got.Stdout, line+"\n", "")
		if !got.Truncated || len(got.Stdout) > DefaultOutputLimit || rest != "first\n"+omission+"last\n" || got.Stderr != "short\n" {
			t.Errorf("with %q got %d bytes, among them %.200q, and %q", wait, len(got.Stdout), rest, got.Stderr)
		}
	}
}

// checkKill needs a FIFO that the host's scripts can write to.
func checkKill(t *testing.T, h *Host, gate string) {
	t.Helper()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	done := background(ctx, h, Command{Receipt: "kill-1", Env: map[string]string{"GATE": gate}, Script: `
		echo begun
		sleep 60 & a=$!
		trap '' TERM
		setsid sleep 60 & echo $$ $a $! >"$GATE"
		wait`})
	pids := strings.Fields(string(must(os.ReadFile(gate))))
	cancel()
	got := <-done
	wantError(t, got.err, context.Canceled, "killed")
	if got.Stdout != "begun\n" || len(pids) != 3 {
		t.Errorf("got output %q and PIDs %v", got.Stdout, pids)
	}
	// The loop ends only when the signals have taken effect.
	wantOutput(t, h, Command{Script: `for p in ` + strings.Join(pids, " ") + `; do
		n=0; while grep -qs ') [^Z] ' /proc/$p/stat; do n=$((n+1)); [ $n -lt 100 ] || exit 1; sleep 0.05; done; done`}, "")
}

// checkReceipt cuts the connection under a running script.
func checkReceipt(t *testing.T, h *Host, gate string, cut func()) {
	t.Helper()
	cmd := Command{Receipt: "run1-a", Env: map[string]string{"GATE": gate}, Script: `echo >"$GATE"; cat "$GATE"; exit 7`}
	done := background(t.Context(), h, cmd)
	must(os.ReadFile(gate))
	cut()
	wantOutput(t, h, Command{Script: "echo meanwhile"}, "meanwhile\n")
	write(t, gate, "once")
	want := Result{Status: 7, Stdout: "once"}
	if got := <-done; got.err != nil || got.Result != want {
		t.Fatalf("got %+v", got)
	}
	if again := run(t, h, cmd); again != want {
		t.Errorf("the receipt holds %+v", again)
	}
}

func TestExactResultsOverOneLoginAndOneSudo(t *testing.T) {
	s := startServer(t)
	checkExactResults(t, s.host(t))
	if logins, sudos := s.logins.Load(), len(must(os.ReadFile(s.path("sudos")))); logins != 1 || sudos != 1 {
		t.Errorf("%d logins and %d sudos", logins, sudos)
	}
}

func TestCappedOutput(t *testing.T) { checkCappedOutput(t, startServer(t).host(t)) }

func TestCancelKillsTheFamily(t *testing.T) {
	s := startServer(t)
	checkKill(t, s.host(t), s.gate(t, "gate"))
}

func TestReceiptOutlivesTheConnection(t *testing.T) {
	s := startServer(t)
	h := s.host(t)
	checkReceipt(t, h, s.gate(t, "gate"), h.Disconnect)
}

func TestLostConnectionWithoutReceipt(t *testing.T) {
	s := startServer(t)
	h, gate := s.host(t), s.gate(t, "gate")
	done := background(t.Context(), h, Command{Script: "echo >gate; cat gate"})
	must(os.ReadFile(gate))
	h.Disconnect()
	wantError(t, (<-done).err, ErrConnectionLost)
	write(t, gate, "")
}

func TestRacingCallsRunAReceiptOnce(t *testing.T) {
	s := startServer(t)
	var calls []<-chan outcome
	for range 6 {
		calls = append(calls, background(t.Context(), s.host(t), Command{Receipt: "r", Script: "echo ran >>count; cat count"}))
	}
	for _, call := range calls {
		if got := <-call; got.err != nil || got.Stdout != "ran\n" {
			t.Errorf("got %+v", got)
		}
	}
}

func TestAClaimThatIsOpenedButNotYetWrittenKeepsItsLog(t *testing.T) {
	s := startServer(t)
	h := s.host(t)
	run(t, h, Command{Script: "true"})
	path := s.path("orchd-1000/" + receiptPrefix + "r.log")
	rival := must(os.OpenFile(path, os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600))
	defer rival.Close()

	cmd := Command{Receipt: "r", Script: "echo ran >>count; cat count"}
	wantOutput(t, h, cmd, "ran\n")
	must(rival.WriteString("claim rival 1 boot\n"))
	if log := string(must(os.ReadFile(path))); !strings.HasSuffix(log, "status 0\nclaim rival 1 boot\n") {
		t.Errorf("the rival cannot see that it came second:\n%s", log)
	}
	wantOutput(t, h, cmd, "ran\n")
}

func TestResumedReceipts(t *testing.T) {
	s := startServer(t)
	h := s.host(t)
	boot := must(h.BootID(t.Context()))
	wantOutput(t, h, Command{Receipt: "a", Script: "echo fresh", MayHaveStarted: true, BootID: boot}, "fresh\n")
	for _, other := range []string{"another-boot", ""} {
		_, err := h.Run(t.Context(), Command{Receipt: "b", Script: "touch ran", MayHaveStarted: true, BootID: other})
		wantError(t, err, ErrReceiptLost, "rebooted")
	}
	if _, err := os.Stat(s.path("ran")); err == nil {
		t.Error("a script that may have run was started")
	}
	_, err := h.Run(t.Context(), Command{Receipt: "c", Script: "kill -KILL $PPID"})
	wantError(t, err, ErrReceiptLost, "without leaving a status")
}

func TestReceiptsArePrivateAndDiscarded(t *testing.T) {
	s := startServer(t)
	h := s.host(t)
	run(t, h, Command{Receipt: "run1-a", Script: "true"})
	run(t, h, Command{Receipt: "run2-a", Script: ": hunter2", Stdin: "hunter2"})
	if err := h.DiscardReceipts(t.Context(), "run1-"); err != nil {
		t.Fatal(err)
	}
	dir := s.path("orchd-1000")
	if mode := must(os.Stat(dir)).Mode().Perm(); mode != 0o700 {
		t.Errorf("mode %v", mode)
	}
	left := must(filepath.Glob(dir + "/receipt.*"))
	if len(left) == 0 {
		t.Error("the other run's receipt has gone")
	}
	for _, file := range left {
		if strings.Contains(filepath.Base(file), "run1") || strings.Contains(string(must(os.ReadFile(file))), "hunter2") {
			t.Errorf("%s is left over", file)
		}
	}
}

func TestNothingShowsInTheProcessList(t *testing.T) {
	secret := fmt.Sprint("secret", rand.Int())
	script := ": " + secret + "\n" + `cat /proc/[0-9]*/cmdline 2>/dev/null; true`
	got := run(t, startServer(t).host(t), Command{Script: script, Env: map[string]string{"S": secret}, Stdin: secret, OutputLimit: 1 << 24})
	if !strings.Contains(got.Stdout, ".job.1.sh") || strings.Contains(got.Stdout, secret) {
		t.Error("the process list lacks the script's shell, or shows the secret")
	}
}

func TestBadCommands(t *testing.T) {
	for word, cmd := range map[string]Command{
		"NUL":      {Script: "\x00"},
		"variable": {Env: map[string]string{"a;b": ""}},
		"receipt":  {Receipt: "../x"},
	} {
		if err := cmd.validate(); err == nil || !strings.Contains(err.Error(), word) {
			t.Errorf("%+v: got %v", cmd, err)
		}
	}
}

func FuzzQuote(f *testing.F) {
	for _, seed := range []string{"", "a b", "'", `'\''`, "$(x) `y` $z", "-n", "a\nb", "*", "~", "\\", "é", "a\\\nb"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if strings.ContainsAny(text, "\x00\r") || strings.ToValidUTF8(text, "") != text {
			t.Skip("the reference parser does not keep these")
		}
		var words []*syntax.Word
		for word, err := range syntax.NewParser(syntax.Variant(syntax.LangPOSIX)).WordsSeq(strings.NewReader(Quote(text))) {
			words = append(words, must(word, err))
		}
		if got, err := expand.Fields(nil, words...); err != nil || len(got) != 1 || got[0] != text {
			t.Errorf("%q became %q, %v", text, got, err)
		}
	})
}
