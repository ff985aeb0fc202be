package etcdstate

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"orchd/engine/state"
	"orchd/states/site/sitetest"
)

func newKind[T state.State](f *sitetest.Fixture) (kind T) {
	for _, k := range Kinds(f.Site) {
		if kind, ok := k.New().(T); ok {
			return kind
		}
	}
	return kind
}

// run checks, and applies if need be. It returns the last note.
func run(t *testing.T, s state.State, call *state.Call) string {
	t.Helper()
	verdict, err := s.Check(t.Context(), call)
	if err != nil {
		t.Fatal(err)
	}
	if verdict.Satisfied {
		return verdict.Note
	}
	call.Memo = verdict.Memo
	outcome, err := s.Apply(t.Context(), call)
	if err != nil {
		t.Fatal(err)
	}
	return outcome.Note
}

// givingUp returns a call, and a context that ends once the call waits for cause.
func givingUp(t *testing.T, f *sitetest.Fixture, h *state.Host, cause string) (context.Context, *state.Call) {
	ctx, cancel := context.WithCancel(t.Context())
	t.Cleanup(cancel)
	call, reports := f.Call(h)
	reports.OnWaiting = func(text string) {
		if strings.Contains(text, cause) {
			cancel()
		}
	}
	return ctx, call
}

func checkFails(t *testing.T, f *sitetest.Fixture, s state.State, h *state.Host, cause string) {
	t.Helper()
	if _, err := s.Check(givingUp(t, f, h, cause)); err == nil || !strings.Contains(err.Error(), cause) {
		t.Fatalf("got %v, want an error with %q", err, cause)
	}
}

func wantNote(t *testing.T, f *sitetest.Fixture, s state.State, h *state.Host, want string) (warnings string) {
	t.Helper()
	call, reports := f.Call(h)
	if note := run(t, s, call); !strings.Contains(note, want) {
		t.Fatalf("the note is %q, want %q", note, want)
	}
	return reports.Warnings()
}

func TestAClusterLosesItsMembers(t *testing.T) {
	t.Parallel()
	f := sitetest.New(t, 3)
	hosts := f.Run.Hosts
	health, removal, redundancy := newKind[*healthy](f), newKind[*memberRemoved](f), newKind[*redundant](f)
	wantNote(t, f, health, nil, "3 of 3")
	wantNote(t, f, health, hosts[3], notMember)
	wantNote(t, f, redundancy, nil, "no etcd member reboots")
	for _, h := range hosts {
		f.Run.Add("host.reboot", state.RestartsControlPlane, h)
	}
	wantNote(t, f, redundancy, nil, "can spare one")

	t.Log("cp0 dies after the check of cp1's removal")
	ctx, call := givingUp(t, f, hosts[1], "lose its quorum")
	verdict, err := removal.Check(ctx, call)
	if call.Memo = verdict.Memo; err != nil {
		t.Fatal(err)
	}
	f.Servers.Stop(0)
	f.Servers.Leader()
	if _, err := removal.Apply(ctx, call); !errors.Is(err, state.ErrRefused) {
		t.Fatalf("got %v", err)
	}
	checkFails(t, f, health, nil, "on cp0 is not healthy")
	checkFails(t, f, health, hosts[0], "member m0")
	checkFails(t, f, removal, hosts[1], "lose its quorum")
	wantNote(t, f, health, hosts[1], "is healthy")
	health.Except = []string{"cp0", "worker"}
	wantNote(t, f, health, nil, "2 of 3")

	t.Log("the dead member is removed, once")
	wantNote(t, f, removal, hosts[0], "removed member")
	wantNote(t, f, removal, hosts[0], notMember)
	checkFails(t, f, redundancy, nil, "allow_downtime=true")
	redundancy.AllowDowntime = true
	if warnings := wantNote(t, f, redundancy, nil, "pause"); !strings.Contains(warnings, "two members") {
		t.Errorf("warnings: %q", warnings)
	}

	t.Log("without a quorum, the snapshot is the way out")
	wantNote(t, f, newKind[*snapshot](f), nil, "saved")
	follower := 3 - f.Servers.Leader()
	f.Servers.Stop(follower)
	checkFails(t, f, removal, hosts[follower], "the newest snapshot, "+f.Site.StateDir())
	f.Servers.Restart(follower)

	t.Log("two become one, also when Apply is repeated, and the last stays")
	call.Repeat = true
	for range 2 {
		if _, err := removal.Apply(t.Context(), call); err != nil {
			t.Fatal(err)
		}
	}
	checkFails(t, f, removal, hosts[2], "last etcd member")
}

func TestLeaderLast(t *testing.T) {
	t.Parallel()
	f := sitetest.New(t, 2)
	leader, other := f.Run.Hosts[f.Servers.Leader()], f.Run.Hosts[1-f.Servers.Leader()]
	self := *other
	self.Self = true
	type hosts = []*state.Host
	for name, c := range map[string]struct {
		queue state.Queue
		want  hosts
	}{
		"another may start":      {state.Queue{Waiting: hosts{leader, other}, Candidates: hosts{leader, other}, Stalled: holdLimit}, hosts{other}},
		"another is in flight":   {state.Queue{Waiting: hosts{leader}, Candidates: hosts{leader}, InFlight: hosts{other}}, nil},
		"another is held back":   {state.Queue{Waiting: hosts{leader, other}, Candidates: hosts{leader}}, nil},
		"held back for long":     {state.Queue{Waiting: hosts{leader, other}, Candidates: hosts{leader}, Stalled: holdLimit}, hosts{leader}},
		"only orchd's own waits": {state.Queue{Waiting: hosts{leader, &self}, Candidates: hosts{leader}}, hosts{leader}},
		"it is the last":         {state.Queue{Waiting: hosts{leader}, Candidates: hosts{leader}}, hosts{leader}},
	} {
		c.queue.Reporter = &sitetest.Reports{}
		if ruling, err := Policies(f.Site)[0].New().Admit(t.Context(), &c.queue); err != nil || !slices.Equal(ruling.Start, c.want) {
			t.Errorf("%s: got %+v, %v", name, ruling, err)
		}
	}
}

func TestASoleControlPlane(t *testing.T) {
	t.Parallel()
	f := sitetest.New(t, 1)
	for _, h := range f.Run.Hosts {
		f.Run.Add("host.reboot", state.RestartsControlPlane, h)
	}
	if warnings := wantNote(t, f, newKind[*redundant](f), nil, "pause"); !strings.Contains(warnings, "cp0 is the only control plane") {
		t.Errorf("warnings: %q", warnings)
	}

	dir, s := filepath.Join(f.Site.StateDir(), "snapshots"), newKind[*snapshot](f)
	s.Keep, s.Pin = 2, true
	first := run(t, s, &state.Call{Run: f.Run, Reporter: &sitetest.Reports{}})
	pinned := filepath.Base(strings.Fields(first)[1])
	for _, name := range []string{"." + pinned + "123", "etcd-othercluster-20200101T000000.000Z-old.db"} {
		if err := os.WriteFile(filepath.Join(dir, name), nil, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	s.Pin = false
	for _, f.Run.ID = range []string{"run2", "run3", "run4"} {
		wantNote(t, f, s, nil, "MiB")
		wantNote(t, f, s, nil, "already saved "+dir)
	}
	var left []string
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		_, tail, _ := strings.Cut(entry.Name(), "Z-")
		left = append(left, tail)
	}
	if want := []string{"run1.pinned.db", "run3.db", "run4.db", "old.db"}; !slices.Equal(left, want) {
		t.Errorf("left %v, want %v", left, want)
	}
}

func TestArgumentsAreValidatedWithoutASite(t *testing.T) {
	for _, kind := range Kinds(nil) {
		if v, ok := kind.New().(state.Validator); ok && v.Validate() != nil {
			t.Errorf("%s: its defaults are refused: %v", kind.Name, v.Validate())
		}
	}
	for _, bad := range []state.Validator{&snapshot{Timeout: 1}, &snapshot{Keep: 1}, &healthy{Timeout: -1}, &memberRemoved{}} {
		if bad.Validate() == nil {
			t.Errorf("%+v is accepted", bad)
		}
	}
}
