//go:build e2e

package e2e

import (
	"os"
	"regexp"
	"testing"
)

func TestExecNamesAHostThatIsDownAndResumesAfterAKill(t *testing.T) {
	l := openLong(t)
	before := marksOnNodes(t, l)

	const typed = `a  b'"$HOME;*`
	if got := l.Orchd(0, "exec", "cp*", "--", "printf", "%s", typed).Stdout; got != "cp1, cp2, cp3: ok\n  "+typed+"\n" {
		t.Errorf("got %q", got)
	}

	// The command waits for a file, so the kill comes while it runs.
	l.Undo(func() { l.On("worker1", "rm", "-f", "/run/exec-began", "/run/exec-go") })
	orchd := l.Start("exec", "worker1", "--", "sh", "-c", "echo >>/run/exec-began; until [ -e /run/exec-go ]; do sleep 0.1; done")
	l.On("worker1", "timeout", "60", "sh", "-c", "until [ -e /run/exec-began ]; do sleep 0.1; done")
	orchd.Signal(os.Kill)
	orchd.Wait()
	l.On("worker1", "touch", "/run/exec-go")
	killed := regexp.MustCompile(`(?m)^(\S+) .*killed`).FindStringSubmatch(l.Orchd(0, "runs").Stdout)
	if killed == nil {
		t.Fatal("`runs` lists no killed run")
	}
	l.Orchd(0, "resume", killed[1], "--retry")

	l.Cut("worker3")
	wantSaid(t, l.Orchd(1, "exec", "worker*", "--", "systemctl", "is-active", "kubelet"), "worker1, worker2: ok active", "worker3: unreachable")
	l.Heal("worker3")
	wantMarks(t, l, before)
}
