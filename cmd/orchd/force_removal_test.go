package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	"orchd/cmd/internal/sandbox/kubesim"
)

func forcibly(host string, more ...string) []string {
	return append([]string{"remove", host, "--force", "--yes"}, more...)
}

func (a *admin) extendConfig(yaml string) {
	a.t.Helper()
	config, err := os.ReadFile(a.ConfigPath())
	if err == nil {
		err = os.WriteFile(a.ConfigPath(), append(config, yaml+"\n"...), 0o600)
	}
	if err != nil {
		a.t.Fatal(err)
	}
}

// fakeCommand puts a script in the way of a command. Asked for its version, it gives the cluster's.
func (a *admin) fakeCommand(host, name, script string) {
	a.t.Helper()
	a.mustRun(host, fmt.Sprintf(`printf '%%s\n' '[ "$1" != version ] || echo %s' '%s' >/usr/local/bin/%s && chmod +x /usr/local/bin/%[3]s`,
		kubesim.Version, script, name))
}

func TestForceRemovalOfADeadControlPlane(t *testing.T) {
	a := newCluster(t, size(3, 1), withSpares(1), faults("unstarted-member", "join-fails"),
		withConfig("hooks: {post-join: [{cmd.run: 'test -e /run/balancer && logger post-join'}]}"))

	a.orchd(1, "run", a.write("reset.yaml", "states: {reset: {target: cp1, kubeadm.reset: }}")).says("it still has etcd member")
	a.orchd(3, "run", "join", "target=spare1").says("an etcd member already")
	a.orchd(0, forcibly("spare1")...)
	a.wantMembers("cp1", "cp2", "cp3")

	// An abort takes the CA keys back.
	a.fakeCommand("spare1", "kubeadm", `[ "$1" = join ] || exit 0; logger joining; while [ ! -e /run/give-up ]; do sleep 0.1; done; exit 1`)
	joining := a.start("run", "join", "target=spare1", "role=control-plane")
	a.awaitEvent("log", "spare1 joining")
	joining.kill()
	a.mustRun("spare1", "[ -e /etc/kubernetes/pki/ca.key ] && rm /usr/local/bin/kubeadm && touch /run/give-up")
	a.wantTokensGone(a.orchd(0, "abort"))
	a.mustRun("spare1", "[ ! -e /etc/kubernetes/pki ]")

	a.mustInject("down=cp1")

	a.orchd(3, "remove", "cp1").says("orchd remove cp1 --force")
	a.orchd(3, "remove", "cp2").says("orchd remove cp1 --force")
	a.orchd(2, "remove", "cp1", "--force").says("--yes")
	a.orchd(3, forcibly("cp2", "etcd_timeout=1s")...).says("would lose its quorum")
	a.wantMembers("cp1", "cp2", "cp3")

	a.orchd(1, forcibly("cp1", "--replacement", "spare1")...).says("cp1 was not wiped")
	a.wantMembers("cp2", "cp3")
	a.wantNodes("cp2", "cp3", "worker1")
	// Only the cluster's ledger knows cp1 by now.
	a.orchd(1, forcibly("cp1", "--replacement", "spare1")...).says("post-join")
	a.mustRun("spare1", "touch /run/balancer")
	for range 2 {
		a.orchd(0, forcibly("cp1", "--replacement", "spare1")...).says("cp1 was not wiped")
		a.wantMembers("cp2", "cp3", "spare1")
		a.wantStory("spare1 reset", "spare1 joining", "spare1 reset", "spare1 join", "spare1 post-join")
	}
}

func TestForceRemovalFencesAHostThatMayStillWrite(t *testing.T) {
	const fence = `hooks: {fence: [{cmd.local: 'test -e power-switch && touch "$ORCHD_HOST-is-off"'}]}`
	a := newCluster(t, size(1, 4), faults("attached-volume=worker1", "attached-volume=worker2", "down=worker1", "down=worker2"))

	a.orchd(3, forcibly("worker1")...).says("may still be writing", "StatefulSet pod default/db-worker1-0", "fenced=true")
	a.orchd(0, forcibly("worker1", "fenced=true")...).says("tainted as out of service", "default/db-worker1-0")
	a.wantNodes("cp1", "worker2", "worker3", "worker4")

	a.extendConfig(fence)
	a.orchd(1, forcibly("worker2")...).says("may still be writing", "its Node is still there").neverSays("tainted")
	a.write("power-switch", "")
	a.orchd(0, forcibly("worker2")...).says("tainted as out of service")
	a.wantNodes("cp1", "worker3", "worker4")
	if _, err := os.Stat(filepath.Join(a.dir, "worker2-is-off")); err != nil {
		t.Error(err)
	}
}

func TestForceRemovalIsNotHeldUpAndFinishesWhatIsLeft(t *testing.T) {
	api := httptest.NewServer(http.NotFoundHandler())
	defer api.Close()
	a := newCluster(t, size(1, 2))
	stuck := a.start("run", a.write("stuck.yaml", "states: {stuck: {target: cp1, cmd.run: 'logger begun; sleep 600'}}"))
	a.awaitEvent("log", "cp1 begun")
	a.orchd(4, forcibly("worker1")...)
	stuck.kill()
	a.orchd(4, "remove", "worker1")

	a.extendConfig("pillar: {api: {url: " + api.URL + "}, values: {gates: [{http: " + api.URL + "}], windows: not even a list}}")
	a.mustInject("not-ready=worker1")
	a.mustRun("worker1", "printf 'exit 0' >/usr/local/bin/kubeadm && chmod +x /usr/local/bin/kubeadm")
	a.orchd(0, forcibly("worker1")...).says("going on without the config API", "no working kubeadm", "worker1 was not wiped").neverSays("tainted")
	a.wantNodes("cp1", "worker2")

	a.fakeCommand("worker1", "kubeadm", `[ "$1" != reset ] || echo "[reset] Failed to remove containers" >&2`)
	a.fakeCommand("worker1", "crictl", "echo 4eb9aada7a51")
	a.orchd(0, forcibly("worker1")...).says("could not remove the containers")
	a.fakeCommand("worker1", "crictl", "true")
	a.orchd(0, forcibly("worker1")...).neverSays("could not remove the containers").neverSays("not wiped")
	a.mustRun("worker1", wiped)
}
