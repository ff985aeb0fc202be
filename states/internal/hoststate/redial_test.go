package hoststate

import (
	"context"
	"net/http/httptrace"
	"testing"
	"time"

	"orchd/modules/host/hosttest"
	"orchd/modules/ssh"
)

// A distantHost drops every dial that begins before it is up, and is slow to log in.
type distantHost struct {
	*fixture
	up      time.Time
	latency time.Duration
	reached time.Time
}

func (h *distantHost) Run(ctx context.Context, cmd ssh.Command) (ssh.Result, error) {
	trace, connect := httptrace.ContextClientTrace(ctx), h.latency
	if time.Now().Before(h.up) {
		connect = time.Hour
	}
	trace.ConnectStart("tcp", "")
	select {
	case <-ctx.Done():
		return ssh.Result{}, ssh.ErrUnreachable
	case <-time.After(connect):
	}
	trace.ConnectDone("tcp", "", nil)
	h.reached = time.Now()
	<-time.After(5 * time.Second)
	return h.fixture.Run(ctx, cmd)
}

func TestRedialEagerly(t *testing.T) {
	haltTest(t, "a dark host is seen soon", func(t *testing.T, r *rig) {
		h := &distantHost{fixture: r.fixture, up: time.Now().Add(1100 * time.Millisecond)}
		if id, err := redialEagerly(t.Context(), h); err != nil || id != hosttest.BootID || h.reached.Sub(h.up) > 300*time.Millisecond {
			t.Fatalf("got %q, %v after %v", id, err, h.reached.Sub(h.up))
		}
	})
	haltTest(t, "a slow link still connects", func(t *testing.T, r *rig) {
		if _, err := redialEagerly(t.Context(), &distantHost{fixture: r.fixture, latency: time.Second}); err != nil {
			t.Fatal(err)
		}
	})
}

func TestAFirewallThatCountsConnectionsIsHeeded(t *testing.T) {
	for _, counts := range []bool{false, true} {
		haltTest(t, "", func(t *testing.T, r *rig) {
			if counts {
				r.Write("/proc/net/xt_recent/DEFAULT", "")
			}
			if _, err := r.apply(r.reboot()); err != nil || r.sparingly != counts {
				t.Fatalf("got %v, and sparingly is %v", err, r.sparingly)
			}
		})
	}
}
