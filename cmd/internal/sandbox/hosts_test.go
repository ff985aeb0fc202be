package sandbox

import (
	"context"
	"errors"
	"net"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	machine "orchd/modules/host"
	"orchd/modules/ssh"
)

func TestCommandsOverSSH(t *testing.T) {
	r := start(t, plainHosts(1))
	h := r.host("worker1")
	odd := "a 'b' \"$(c)\"\n\\ \xff é"
	got, err := h.Run(t.Context(), ssh.Command{Script: `id -u; printf %s "$V"; cat; echo e >/dev/stderr; exit 3`, Env: map[string]string{"V": odd}, Stdin: "\x00\xfe"})
	if want := (ssh.Result{Status: 3, Stdout: "0\n" + odd + "\x00\xfe", Stderr: "e\n"}); err != nil || got != want {
		t.Errorf("got %#v, %v, want %#v", got, err, want)
	}
	for range 2 {
		_, err := h.Run(t.Context(), ssh.Command{Script: "echo once >>/tmp/count", Receipt: "r1"})
		r.must(err)
		h.Disconnect()
	}
	if got := r.run("worker1", "sleep 1000 & cat /tmp/count"); got != "once\n" {
		t.Errorf("a receipt ran as %q", got)
	}
}

func TestCancelKillsTheScript(t *testing.T) {
	r := start(t, plainHosts(1))
	ctx, cancel := context.WithCancel(t.Context())
	ended := make(chan error)
	go func() {
		_, err := r.host("worker1").Run(ctx, ssh.Command{Script: `sleep 1000 & logger $!; wait`})
		ended <- err
	}()
	r.eventually("the script runs", func() bool { return len(r.box.Report().Events) > 0 })
	cancel()
	if err := <-ended; !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	pid := r.box.Report().Events[0].Text
	r.eventually("its child has gone", func() bool { return r.run("worker1", "kill -0 "+pid+" || echo gone") != "" })
}

func TestFilesAndUnits(t *testing.T) {
	r := start(t, plainHosts(1))
	ctx, h := t.Context(), r.host("worker1")
	file := machine.File{Path: "/etc/new dir/a.conf", Content: "x\n", Mode: "2640", Owner: "ops:adm"}
	r.must(file.Write(ctx, h))
	if differences, err := file.Differences(ctx, h); err != nil || len(differences) > 0 {
		t.Errorf("after the write: %v, %v", differences, err)
	}
	r.must(machine.Remove(ctx, h, "/etc/new dir", true))
	if exists, err := machine.Exists(ctx, h, file.Path); exists || err != nil {
		t.Errorf("after the removal: %v, %v", exists, err)
	}
	_, err := machine.ChangeUnit(ctx, h, "cron", "stop")
	r.must(err)
	if unit, err := machine.ReadUnit(ctx, h, "cron"); err != nil || !unit.Stopped() || !unit.Enabled() {
		t.Errorf("cron: %+v, %v", unit, err)
	}
}

func TestPackages(t *testing.T) {
	r := start(t, plainHosts(1), "pending-packages")
	ctx, h := t.Context(), r.host("worker1")
	report, err := machine.Inspect(ctx, h, machine.InspectOptions{Packages: true})
	r.must(err)
	if diff := cmp.Diff([]string{"linux-image-amd64", "openssl"}, report.Pending); diff != "" {
		t.Errorf("%s\n%s", diff, report.PendingUnknown)
	}
	_, err = machine.Upgrade(ctx, h, nil, true)
	r.must(err)
	_, err = machine.Install(ctx, h, []machine.Package{{Name: "jq"}})
	r.must(err)
	wanted := []machine.Package{{Name: "jq"}, {Name: "openssl", Version: "3.0.15-1"}, {Name: "kubelet", Version: "1.33.4-1.1"}, {Name: "htop"}}
	if missing, err := machine.Missing(ctx, h, wanted); err != nil || !slices.Equal(missing, wanted[3:]) {
		t.Errorf("missing: %v, %v", missing, err)
	}
}

func TestRebootClearsTheSignal(t *testing.T) {
	options := plainHosts(4)
	options.UpToDate = []string{"worker3"}
	r := start(t, options, "old-kernel=worker2", "no-reboot-probe=worker4")
	inspect := func(name string) machine.Report {
		report, err := machine.Inspect(t.Context(), r.host(name), machine.InspectOptions{})
		r.must(err)
		return report
	}
	if inspect("worker3").RebootNeeded || inspect("worker4").RebootUnknown == "" {
		t.Errorf("worker3: %+v\nworker4: %+v", inspect("worker3"), inspect("worker4"))
	}
	for name, wantNewer := range map[string]string{"worker1": "", "worker2": "6.1.0-26-amd64"} {
		before := inspect(name).RebootNeeded
		r.reboot(name)
		_, newer, err := machine.Kernels(t.Context(), r.host(name))
		if after := inspect(name).RebootNeeded; !before || after || newer != wantNewer || err != nil {
			t.Errorf("%s: needed a reboot %v, then %v; newer kernel %q, %v", name, before, after, newer, err)
		}
	}
}

func TestLoginFaults(t *testing.T) {
	r := start(t, plainHosts(5), "down", "no-sudo=worker2", "unknown-host-key=worker3", "new-host-key=worker4", "never-returns=worker5")
	r.orderReboot("worker5")
	r.orderReboot("worker4")
	for name, want := range map[string]error{
		"worker1": ssh.ErrUnreachable, "worker2": ssh.ErrLogin, "worker3": ssh.ErrHostKey, "worker4": ssh.ErrHostKey, "worker5": ssh.ErrUnreachable,
	} {
		r.eventually(name+" is "+want.Error(), func() bool {
			_, err := r.host(name).Run(t.Context(), ssh.Command{Script: "true"})
			return errors.Is(err, want)
		})
	}
	if slices.ContainsFunc(r.box.Report().Events, func(e Event) bool { return e.Kind == EventBoot && e.Host == "worker5" }) {
		t.Error("worker5 came back")
	}
}

func TestSelfHasThisMachinesBootID(t *testing.T) {
	if machine.LocalBootID() == "" {
		t.Skip("this machine has no boot ID")
	}
	r := start(t, plainHosts(1), "self")
	if got := strings.TrimSpace(r.run("worker1", "cat /proc/sys/kernel/random/boot_id")); got != machine.LocalBootID() {
		t.Errorf("got %s", got)
	}
}

func TestForwardingStaysInTheSandbox(t *testing.T) {
	r := start(t, plainHosts(2), "no-forwarding=worker2")
	inside := r.box.byName["worker2"].endpoint(sshPort)
	conn, err := r.host("worker1").Dial(t.Context(), inside)
	r.must(err)
	conn.Close()
	if _, err := r.host("worker2").Dial(t.Context(), inside); !errors.Is(err, ssh.ErrForwardingRefused) {
		t.Errorf("no-forwarding: %v", err)
	}
	for _, address := range []string{loopback, r.box.byName["worker1"].address} {
		outside, err := net.Listen("tcp", address+":0")
		r.must(err)
		if _, err := r.host("worker1").Dial(t.Context(), outside.Addr().String()); err == nil {
			t.Errorf("reached %s", outside.Addr())
		}
		outside.Close()
	}
}
