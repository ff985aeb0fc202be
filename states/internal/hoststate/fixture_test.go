package hoststate

import (
	"context"
	"fmt"
	"net"
	"path/filepath"
	"strings"
	"testing"

	"orchd/engine/state"
	"orchd/modules/host/hosttest"
	"orchd/modules/host/local"
	"orchd/modules/ssh"
	"orchd/states/internal/versionset"
)

// A fixture is one host in a local shell, and a call for it.
type fixture struct {
	*hosttest.Host
	t        *testing.T
	call     *state.Call
	receipts string
	warnings []string
	// intercept sees each command first. An error that it returns is the command's.
	intercept func(ssh.Command) error
	dial      func(address string) (net.Conn, error)
	discarded []string
	sparingly bool
}

func newFixture(t *testing.T) *fixture {
	f := &fixture{Host: hosttest.New(t), t: t, receipts: t.TempDir(), intercept: func(ssh.Command) error { return nil }}
	f.call = &state.Call{
		Run: &state.Run{ID: "run2"}, Key: "run2-a-1", Reporter: f,
		Host: &state.Host{Name: "cp1", Address: "192.0.2.1", Node: true, Up: true},
	}
	return f
}

func (f *fixture) connect(*state.Host) connection     { return f }
func (f *fixture) admin() local.Shell                 { return local.Shell{Receipts: f.receipts} }
func (f *fixture) DisconnectIfSilent(context.Context) {}
func (f *fixture) DialSparingly()                     { f.sparingly = true }
func (f *fixture) Waiting(string, ...any)             {}

func (f *fixture) versions(run *state.Run) *versionset.Set {
	return versionset.Open(filepath.Join(f.receipts, "packages"), run.Hosts)
}

func (f *fixture) runtimeSocket(context.Context, *state.Host) (string, error) {
	return "/run/crio.sock", nil
}

func (f *fixture) Warn(format string, args ...any) {
	f.warnings = append(f.warnings, fmt.Sprintf(format, args...))
}

func (f *fixture) Run(ctx context.Context, cmd ssh.Command) (ssh.Result, error) {
	if err := f.intercept(cmd); err != nil {
		return ssh.Result{}, err
	}
	return f.Host.Run(ctx, cmd)
}

func (f *fixture) BootID(context.Context) (string, error) {
	return strings.TrimSpace(f.Read(bootIDFile)), f.intercept(ssh.Command{})
}

func (f *fixture) CheckLogin(context.Context) error { return f.intercept(ssh.Command{}) }

func (f *fixture) Dial(_ context.Context, address string) (net.Conn, error) { return f.dial(address) }

func (f *fixture) DiscardReceipts(_ context.Context, prefix string) error {
	f.discarded = append(f.discarded, prefix)
	return nil
}

const (
	bootIDFile = "/proc/sys/kernel/random/boot_id"
	secondBoot = "22222222-2222-2222-2222-222222222222"
)

// check runs Check and keeps its memo, as the engine does.
func (f *fixture) check(s state.State) state.Verdict {
	f.t.Helper()
	verdict, err := s.Check(f.t.Context(), f.call)
	if err != nil {
		f.t.Fatal(err)
	}
	f.call.Memo = verdict.Memo
	return verdict
}

// apply runs a state that must have something to do.
func (f *fixture) apply(s state.State) (state.Outcome, error) {
	f.t.Helper()
	if verdict := f.check(s); verdict.Satisfied {
		f.t.Fatalf("nothing to do: %s", verdict.Note)
	}
	return s.Apply(f.t.Context(), f.call)
}

// converge holds that a state changes something once, and is then satisfied.
func (f *fixture) converge(s state.State) {
	f.t.Helper()
	if outcome, err := f.apply(s); err != nil || !outcome.Changed {
		f.t.Fatalf("got %+v, %v", outcome, err)
	}
	if verdict := f.check(s); !verdict.Satisfied {
		f.t.Fatalf("still to do: %s", verdict.Note)
	}
}

func wantError(t *testing.T, err error, words string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), words) {
		t.Fatalf("got %v, want an error with %q", err, words)
	}
}
