//go:build e2e

package e2e

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

func TestAFrozenRunThatIsOvertakenDoesNotReboot(t *testing.T) {
	l := openLong(t)
	const (
		host   = "worker1"
		marks  = "/run/fence-test"
		bootID = "/proc/sys/kernel/random/boot_id"
	)
	// The script says that it has begun, waits to be let go, and says that it has ended.
	gate := func(name string) string {
		return strings.ReplaceAll("{cmd.run: 'touch M-begun; until test -e M-go; do sleep 0.1; done; touch M-ended'}", "M", marks+"/"+name)
	}
	await := func(mark string) {
		l.Await(mark, func() error {
			if !strings.Contains(l.On(host, "ls", marks), mark) {
				return errors.New("not yet")
			}
			return nil
		})
	}
	dir := t.TempDir()
	write := func(name, text string) string {
		path := filepath.Join(dir, name)
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		return path
	}
	l.On(host, "mkdir", "-p", marks)
	t.Cleanup(func() {
		l.On(host, "rm", "-rf", marks)
		l.Kubectl("uncordon", host)
		l.Kubectl("annotate", "node", host, "orchd.io/hold-")
	})
	before := l.On(host, "cat", bootID)

	frozen := l.Start("run", write("frozen.yaml", "states: {s: {target: "+host+", steps: [{kube.cordon: {exclude_from_load_balancers: false}}, "+gate("frozen")+
		", {host.reboot: {undrained: true}}, {kube.uncordon: {}}], cleanup: [{cmd.run: touch "+marks+"/trespass}]}}"))
	await("frozen-begun")
	frozen.Signal(syscall.SIGSTOP)
	l.On(host, "touch", marks+"/frozen-go")
	await("frozen-ended")
	l.Kubectl("-n", "kube-system", "patch", "lease", "orchd", "--type=merge", "-p", `{"spec": {"renewTime": "2020-01-01T00:00:00.000000Z"}}`)

	elsewhere := write("orchd.yaml", "ssh: {config: "+l.Path("admin/ssh_config")+"}\nstate_dir: state\n")
	rival := l.Start("run", "--config", elsewhere, write("rival.yaml", "states: {s: {target: "+host+", steps: ["+gate("rival")+"]}}"))
	await("rival-begun")
	frozen.Signal(syscall.SIGCONT)
	if result := frozen.Wait(); result.Exit != 1 || !strings.Contains(result.Stderr, "no longer holds the cluster") {
		t.Errorf("the overtaken run exited with %d", result.Exit)
	}
	l.On(host, "touch", marks+"/rival-go")
	if result := rival.Wait(); result.Exit != 0 {
		t.Errorf("the new holder exited with %d", result.Exit)
	}
	if l.On(host, "cat", bootID) != before || strings.Contains(l.On(host, "ls", marks), "trespass") {
		t.Error("the overtaken run rebooted the host, or cleaned up")
	}
	if cordoned := l.Kubectl("get", "node", host, "-o", "jsonpath={.spec.unschedulable}"); !strings.Contains(cordoned, "true") {
		t.Error("the overtaken run uncordoned the Node")
	}
	if kept := l.On("worker2", "ls", "/var/lib/orchd"); strings.Count(kept, "generation.") != 1 {
		t.Errorf("a host that neither run changed has %q", kept)
	}
}
