package hoststate

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"orchd/engine/state"
	"orchd/modules/host/hosttest"
	"orchd/modules/kube"
	"orchd/modules/ssh"
)

// A rig is a fixture in a cluster that notes what it is asked.
type rig struct {
	*fixture
	events []string
	fail   map[string]error
	// stalls is how many more times the API takes a minute to record a reboot.
	stalls int
	// looks is what each look at the boot ID meets after the order: an error or a file's content. The last one stays.
	looks   []look
	ordered bool
	// orderError is returned for the order, after it has been carried out.
	orderError error
}

type look struct {
	bootID string
	err    error
}

// haltTest runs a test on a fake clock.
func haltTest(t *testing.T, name string, test func(*testing.T, *rig)) {
	t.Run(name, func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) {
			r := &rig{fixture: newFixture(t), fail: map[string]error{}, looks: []look{{bootID: secondBoot}}}
			r.Fake("systemctl", "")
			test(t, r)
		})
	})
}

func (r *rig) connect(*state.Host) connection { return r }
func (r *rig) nodes() nodes                   { return r }

func (r *rig) Run(ctx context.Context, cmd ssh.Command) (ssh.Result, error) {
	if verb := cmd.Env["ORCHD_VERB"]; verb != "" {
		r.events, r.ordered = append(r.events, verb), true
		result, err := r.fixture.Run(ctx, cmd)
		return result, errors.Join(err, r.orderError)
	}
	if r.ordered {
		next := r.looks[0]
		r.looks = r.looks[min(1, len(r.looks)-1):]
		if next.err != nil {
			return ssh.Result{}, next.err
		}
		r.Write(bootIDFile, next.bootID+"\n")
	}
	return r.fixture.Run(ctx, cmd)
}

func (r *rig) event(name string) error {
	r.events = append(r.events, name)
	return r.fail[name]
}

func (r *rig) ClearToHalt(context.Context, *state.Call, bool) (func(), error) {
	return func() { r.events = append(r.events, "done") }, r.event("quorum")
}
func (r *rig) AwaitMember(context.Context, *state.Call, *state.Host) error { return r.event("member") }
func (r *rig) CheckDrained(context.Context, string) ([]string, error)      { return nil, r.event("drained") }
func (r *rig) RecordReboot(_ context.Context, _, _, id string) error {
	if r.stalls--; r.stalls >= 0 {
		time.Sleep(time.Minute)
	}
	return r.event("record" + id[:1])
}

func (r *rig) AwaitBoot(_ context.Context, _, id string, _ func(string)) error {
	return r.event("node" + id[:1])
}

func (r *rig) reboot() *hostReboot {
	return &hostReboot{Halt: Halt{machines: r, cluster: r}, Timeout: 3 * time.Second}
}

func (r *rig) poweroff() *hostPoweroff {
	return &hostPoweroff{Halt: Halt{machines: r, cluster: r}, Timeout: 3 * time.Second}
}

func (r *rig) wantEvents(want string) {
	r.t.Helper()
	if got := strings.Join(r.events, " "); got != want {
		r.t.Fatalf("got %q, want %q", got, want)
	}
}

const wholeReboot = "quorum drained record1 reboot node2 member done"

func TestReboot(t *testing.T) {
	haltTest(t, "only another well-formed boot ID counts", func(t *testing.T, r *rig) {
		r.orderError = ssh.ErrConnectionLost
		r.looks = []look{{bootID: hosttest.BootID}, {bootID: ""}, {err: ssh.ErrUnreachable}, {err: ssh.ErrLogin}, {bootID: "3 banner"}, {bootID: secondBoot}}
		if outcome, err := r.apply(r.reboot()); err != nil || !outcome.Changed || r.Read("/calls") != "systemctl reboot\n" {
			t.Fatalf("got %+v, %v after %q", outcome, err, r.Read("/calls"))
		}
		r.wantEvents(wholeReboot)
	})
	haltTest(t, "the order is conditional", func(t *testing.T, r *rig) {
		r.intercept = func(cmd ssh.Command) error {
			if cmd.Env["ORCHD_VERB"] != "" {
				r.Write(bootIDFile, secondBoot+"\n")
			}
			return nil
		}
		if _, err := r.apply(r.reboot()); err != nil || r.Read("/calls") != "" {
			t.Fatalf("got %v after %q", err, r.Read("/calls"))
		}
	})
	haltTest(t, "a changed host key stops at once", func(t *testing.T, r *rig) {
		r.looks = []look{{err: ssh.ErrHostKey}, {bootID: secondBoot}}
		if _, err := r.apply(r.reboot()); !errors.Is(err, state.ErrPermanent) || errors.Is(err, state.ErrRefused) {
			t.Fatalf("got %v", err)
		}
	})
	haltTest(t, "the host never returns", func(t *testing.T, r *rig) {
		r.looks = []look{{err: ssh.ErrUnreachable}}
		if _, err := r.apply(r.reboot()); !errors.Is(err, ssh.ErrUnreachable) || errors.Is(err, state.ErrRefused) {
			t.Fatalf("got %v", err)
		}
		r.wantEvents("quorum drained record1 reboot done")
	})
	haltTest(t, "the Node never returns", func(t *testing.T, r *rig) {
		r.fail["node2"] = errors.New("not Ready")
		_, err := r.apply(r.reboot())
		wantError(t, err, "its Node is not: not Ready")
	})
	haltTest(t, "systemd says no", func(t *testing.T, r *rig) {
		r.Fake("systemctl", "echo inhibited >&2; exit 1")
		_, err := r.apply(r.reboot())
		wantError(t, err, "inhibited")
	})
	haltTest(t, "warnings", func(t *testing.T, r *rig) {
		r.call.Host.Self = true
		r.Fake("uname", "echo 6.1.0-9-amd64")
		r.Write("/boot/vmlinuz-6.1.0-18-amd64", "")
		_, err := r.apply(r.reboot())
		if err != nil || len(r.warnings) != 2 || !strings.Contains(r.warnings[0], "orchd resume") || !strings.Contains(r.warnings[1], "6.1.0-18-amd64") {
			t.Fatalf("got %v, %q", err, r.warnings)
		}
	})
	haltTest(t, "undrained", func(t *testing.T, r *rig) {
		reboot := r.reboot()
		reboot.Undrained = true
		if _, err := r.apply(reboot); err != nil {
			t.Fatal(err)
		}
		r.wantEvents("quorum record1 reboot node2 member done")
	})
}

func TestLastChecksRefuse(t *testing.T) {
	for check, want := range map[string]string{"quorum": "quorum", "drained": "quorum drained done", "record1": "quorum drained record1 done"} {
		haltTest(t, check, func(t *testing.T, r *rig) {
			r.fail[check] = errors.New("no")
			halts := []state.State{r.reboot()}
			if check != "record1" {
				halts = append(halts, r.poweroff())
			}
			for _, halt := range halts {
				r.events = nil
				if _, err := r.apply(halt); !errors.Is(err, state.ErrRefused) {
					t.Fatalf("got %v", err)
				}
				r.wantEvents(want)
			}
		})
	}
}

func TestRepeatedReboot(t *testing.T) {
	for name, c := range map[string]struct {
		looks []look
		want  string
	}{
		"already back":    {[]look{{bootID: secondBoot}}, "node2 member"},
		"in mid-reboot":   {[]look{{err: ssh.ErrUnreachable}, {err: ssh.ErrLogin}, {bootID: secondBoot}}, "node2 member"},
		"it was a glitch": {[]look{{err: ssh.ErrUnreachable}, {bootID: hosttest.BootID}, {bootID: secondBoot}}, wholeReboot},
	} {
		haltTest(t, name, func(t *testing.T, r *rig) {
			r.check(r.reboot())
			r.call.Repeat, r.ordered, r.looks = true, true, c.looks
			if _, err := r.reboot().Apply(t.Context(), r.call); err != nil {
				t.Fatal(err)
			}
			r.wantEvents(c.want)
		})
	}
}

func TestLastChecksAreRepeatedAfterAStall(t *testing.T) {
	haltTest(t, "once", func(t *testing.T, r *rig) {
		r.stalls = 1
		if _, err := r.apply(r.reboot()); err != nil {
			t.Fatal(err)
		}
		r.wantEvents("quorum drained record1 done " + wholeReboot)
	})
	haltTest(t, "every time", func(t *testing.T, r *rig) {
		r.stalls = clearTries
		if _, err := r.apply(r.reboot()); !errors.Is(err, state.ErrRefused) || r.ordered {
			t.Fatalf("got %v after %q", err, r.events)
		}
	})
}

func TestPoweroff(t *testing.T) {
	haltTest(t, "a deleted Node needs no drain", func(_ *testing.T, r *rig) {
		r.fail["drained"] = kube.ErrNotFound
		r.looks = []look{{err: ssh.ErrLogin}, {err: ssh.ErrUnreachable}}
		r.converge(r.poweroff())
		r.wantEvents("quorum drained poweroff done")
	})
	haltTest(t, "one silence is not enough", func(t *testing.T, r *rig) {
		r.looks = []look{{err: ssh.ErrUnreachable}, {bootID: hosttest.BootID}}
		_, err := r.apply(r.poweroff())
		wantError(t, err, "still answers")
	})
	haltTest(t, "orchd's own host", func(t *testing.T, r *rig) {
		r.call.Host.Self = true
		if _, err := r.poweroff().Check(t.Context(), r.call); !errors.Is(err, state.ErrPermanent) || slices.Contains(r.events, "poweroff") {
			t.Fatalf("got %v", err)
		}
	})
}
