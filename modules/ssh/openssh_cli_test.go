//go:build e2e

package ssh

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"
)

// installOrchd puts the real program, a config for the server and an orchestration in its folder.
func (s *testServer) installOrchd(t *testing.T, steps string) {
	t.Helper()
	if out, err := exec.CommandContext(t.Context(), "go", "build", "-o", s.path("orchd"), "orchd/cmd/orchd").CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	write(t, s.path("orchd.yaml"), "{kubernetes: false, ssh: {config: config}, hosts: {node: {}}, state_dir: state}")
	write(t, s.path("steps.yaml"), "states:\n  steps:\n    target: node\n    steps:\n"+strings.ReplaceAll(steps, "DIR", s.dir))
}

// onTerminal runs a command on a terminal. The dialogue alternates between a question and its secret answer.
func (s *testServer) onTerminal(t *testing.T, command string, dialogue ...string) (screen string, status int) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "script", "-qec", "tty >tty; "+command, os.DevNull)
	cmd.Dir, cmd.Env = s.dir, []string{"PATH=" + os.Getenv("PATH"), "HOME=" + s.dir, "TERM=xterm"}
	keyboard, output := must(cmd.StdinPipe()), bufio.NewReader(must(cmd.StdoutPipe()))
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	defer time.AfterFunc(2*time.Minute, func() { _ = cmd.Process.Kill() }).Stop()
	var shown strings.Builder
	for ; len(dialogue) > 0; dialogue = dialogue[2:] {
		for start := shown.Len(); !strings.Contains(shown.String()[start:], dialogue[0]); {
			b, err := output.ReadByte()
			if err != nil {
				t.Fatalf("%s never asked %q:\n%s", command, dialogue[0], &shown)
			}
			shown.WriteByte(b)
		}
		s.mustSh(t, `timeout 60 sh -c 'until stty -F "$(cat tty)" | grep -qw -- -echo; do sleep 0.05; done'`)
		fmt.Fprintln(keyboard, dialogue[1])
	}
	_, _ = io.Copy(&shown, output)
	_ = cmd.Wait() // The status says it all.
	return shown.String(), cmd.ProcessState.ExitCode()
}

func TestOpenSSHPromptsOfTheProgram(t *testing.T) {
	s := startOpenSSH(t, "")
	s.installOrchd(t, "      - cmd.run: id -u >DIR/uid")
	s.configure(t, "User asks\nIdentityFile "+s.path("locked"))
	s.mustSh(t, "rm key key.pub")
	if screen, status := s.onTerminal(t, "ssh -F config node true", "passphrase", "phrase"); status != 0 {
		t.Fatalf("ssh: %s", screen)
	}
	const run, sudo = "./orchd run steps.yaml --yes", "sudo password for asks:"
	screen, status := s.onTerminal(t, run, "Passphrase for", "phrase", sudo, "mistyped")
	if status != 3 || !strings.Contains(screen, "refused the password") || strings.Contains(screen, "mistyped") {
		t.Errorf("with a wrong password, exit %d:\n%s", status, screen)
	}
	screen, status = s.onTerminal(t, run, "Passphrase for", "mistyped", "Passphrase for", "phrase", sudo, "sesame")
	if status != 0 || strings.Count(screen, sudo) != 1 || strings.Contains(screen, "sesame") {
		t.Errorf("exit %d:\n%s", status, screen)
	}
	s.mustSh(t, `[ "$(cat uid)" = 0 ] && ! grep -r sesame state`)
}

func TestOpenSSHFilesOnABusyBoxHost(t *testing.T) {
	s := startOpenSSH(t, `ForceCommand PATH=DIR/busybox; eval "$SSH_ORIGINAL_COMMAND"`)
	s.installOrchd(t, `
      - file.managed: {path: DIR/managed, content: "é\n", mode: 0640, owner: ops}
      - file.absent: DIR/unwanted
      - cmd.run: {script: 'echo "$KERNEL $PATH" >DIR/once', env: {KERNEL: "${{ host.facts.kernel }}"}}
        creates: DIR/once`)
	s.configure(t, "User root")
	s.mustSh(t, `mkdir busybox; busybox --install -s busybox; touch unwanted
		./orchd run steps.yaml --config orchd.yaml
		./orchd run steps.yaml --config orchd.yaml | grep 'Nothing to do'
		[ "$(stat -c '%a %u' managed) $(cat managed)" = '640 61001 é' ]
		[ ! -e unwanted ]
		[ "$(cat once)" = "$(uname -r) $PWD/busybox" ]`)
}
