//go:build e2e

package realhost

import (
	"os"
	"os/exec"
	"strings"
	"testing"
)

func TestTheHostIsAMachineOfItsOwn(t *testing.T) {
	h := Start(t)
	ssh := func(command string) string {
		out, err := exec.Command("ssh", "-F", h.ConfigFile, "-l", "ops", "node", command).CombinedOutput()
		if err != nil {
			t.Fatalf("%s: %v: %s", command, err, out)
		}
		return strings.TrimSpace(string(out))
	}
	for _, namespace := range []string{"pid", "mnt", "net"} {
		path := "/proc/self/ns/" + namespace
		if ours, err := os.Readlink(path); err != nil || ours == ssh("readlink "+path) {
			t.Fatalf("the host shares %s: %v", ours, err)
		}
	}
	const bootID = "cat /proc/sys/kernel/random/boot_id"
	before := ssh("sudo touch /kept /run/lost && " + bootID)
	_, _ = h.Try("systemctl reboot") // It may be ended before it answers.
	h.Await(t, `[ "$(`+bootID+`)" != `+before+` ]`)
	h.AwaitUp(t)
	ssh("test -e /kept && test ! -e /run/lost")
	if root, _ := cachedRoot(); exec.Command("test", "-e", root+"/kept").Run() == nil {
		t.Error("the host wrote into the cached root")
	}
}

// A shutdown stops every process of the machine for a moment, so what waits for a script must be outside it.
func TestAScriptThatWasStoppedEnds(t *testing.T) {
	const script = `(until grep -q stopped /proc/$$/status; do sleep 0.1; done; sleep 0.5; kill -CONT $$) &
		kill -STOP $$; echo "parent $PPID"`
	if got := Start(t).Sh(t, script); got != "parent 0\n" {
		t.Errorf("got %q", got)
	}
}
