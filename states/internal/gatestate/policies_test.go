package gatestate

import (
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"orchd/engine/state"
)

var (
	fresh    = &state.Host{Name: "fresh"}
	cordoned = &state.Host{Name: "cordoned", Unfinished: true}
)

func ask(t *testing.T, policy state.Policy, inFlight []*state.Host, hosts ...*state.Host) state.Ruling {
	t.Helper()
	ruling, err := policy.Admit(t.Context(), &state.Queue{Waiting: hosts, Candidates: hosts, InFlight: inFlight, Free: 1})
	if err != nil {
		t.Fatal(err)
	}
	return ruling
}

// The clock of synctest starts at midnight on Saturday 1 January 2000.
func TestAClosedWindowLeavesOutOrWaits(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const reason = "the window is closed until Sat 1 Jan 02:00 UTC"
		p := mustDecode(t, `windows: {days: sat, from: "02:00", to: "03:00"}`, &windowsOpen{})
		ruling := ask(t, p, nil, fresh, cordoned)
		if !slices.Equal(ruling.Start, []*state.Host{cordoned}) || !slices.Equal(ruling.LeaveOut, []state.Exclusion{{Host: "fresh", Reason: reason}}) {
			t.Errorf("outside the window: %+v", ruling)
		}
		p.Wait = true
		if ruling := ask(t, p, nil, fresh); len(ruling.Start)+len(ruling.LeaveOut) > 0 || ruling.Wait != reason {
			t.Errorf("with wait: %+v", ruling)
		}
		time.Sleep(time.Until(p.PostponedUntil([]*state.Host{fresh})))
		if ruling := ask(t, p, nil, fresh); len(ruling.Start) != 1 || time.Now().UTC().Hour() != 2 {
			t.Errorf("at %s: %+v", time.Now(), ruling)
		}
		time.Sleep(time.Hour)
		if ruling := ask(t, p, nil, fresh); len(ruling.Start) > 0 || !strings.Contains(ruling.Wait, "Sat 8 Jan") {
			t.Errorf("once it has closed: %+v", ruling)
		}
	})
}

func TestAClosedGateTimesOutOnceARun(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		givenUp := &sync.Map{}
		newState := func() *gatesOpen {
			// The file is missing, so no request is made.
			return mustDecode(t, `{timeout: 30s, gates: {http: {url: "http://127.0.0.1", token_file: /nonexistent}}}`, &gatesOpen{givenUp: givenUp})
		}
		p := newState()
		leftOutAfter := func(inFlight ...*state.Host) time.Duration {
			began := time.Now()
			for ; time.Since(began) < time.Minute; time.Sleep(time.Second) {
				ruling := ask(t, p, inFlight, fresh)
				if len(ruling.LeaveOut) > 0 {
					break
				}
				if len(ruling.Start) > 0 || !strings.Contains(ruling.Wait, "token_file") {
					t.Fatalf("at a gate that cannot be read: %+v", ruling)
				}
			}
			return time.Since(began)
		}
		if ruling := ask(t, p, nil, fresh, cordoned); !slices.Equal(ruling.Start, []*state.Host{cordoned}) {
			t.Errorf("a node that is out of service already must go on: %+v", ruling)
		}
		if waited := leftOutAfter(cordoned); waited < time.Minute {
			t.Errorf("gave up after %s with a host in flight", waited)
		}
		if waited := leftOutAfter(); waited < p.Timeout-rereadAfter || waited > p.Timeout {
			t.Errorf("gave up after %s", waited)
		}
		if p = newState(); leftOutAfter() != 0 {
			t.Error("the next state waited again")
		}
	})
}

func TestAnUnfinishedNodeThatIsBackInServiceIsHeldLikeAnyOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for _, policy := range []state.Policy{
			mustDecode(t, `windows: {days: sun}`, &windowsOpen{}),
			mustDecode(t, `gates: {http: {url: "http://127.0.0.1", token_file: /nonexistent}}`, &gatesOpen{givenUp: &sync.Map{}}),
		} {
			ruling := ask(t, policy, nil, &state.Host{Name: "mended", Unfinished: true, Uncordoned: true}, cordoned)
			if !slices.Equal(ruling.Start, []*state.Host{cordoned}) {
				t.Errorf("%T: %+v", policy, ruling)
			}
		}
	})
}
