package kit

import (
	"context"
	"errors"
	"strings"
	"testing"
	"testing/synctest"

	"orchd/engine/state"
)

// A rig is a cluster, and a step that takes its member down for a number of looks.
type rig struct {
	state.Probe
	events       []string
	refusal      error
	down, outage int
}

func (r *rig) note(event string) {
	if len(r.events) == 0 || r.events[len(r.events)-1] != event {
		r.events = append(r.events, event)
	}
}

func (r *rig) ClearToHalt(context.Context, *state.Call, bool) (func(), error) {
	r.note("quorum")
	return func() { r.note("done") }, r.refusal
}

func (r *rig) checkMember(context.Context, *state.Call) error {
	if r.down--; r.down >= 0 {
		return errors.New("down")
	}
	return nil
}

func (r *rig) checkAPIServer(context.Context, *state.Call) error { return nil }

func (r *rig) Check(context.Context, *state.Call) (state.Verdict, error) { return state.Verdict{}, nil }

func (r *rig) Apply(context.Context, *state.Call) (state.Outcome, error) {
	r.note("apply")
	r.down = r.outage
	return state.Outcome{Changed: true}, nil
}

func (r *rig) Waiting(string, ...any) { r.note("wait") }
func (r *rig) Warn(string, ...any)    {}

func TestGuard(t *testing.T) {
	const never, restarts, stops = 1 << 30, state.RestartsControlPlane, state.StopsControlPlane
	for name, c := range map[string]struct {
		rig
		traits state.Traits
		repeat bool
		want   string
	}{
		"a harmless step":          {rig{}, state.Disrupts, false, "apply"},
		"a refusal":                {rig{refusal: state.ErrRefused}, restarts, false, "quorum failed"},
		"a restart":                {rig{outage: 3}, restarts, false, "quorum apply wait done"},
		"a member that stays down": {rig{outage: never}, restarts, false, "quorum apply wait done failed"},
		"one that was down before": {rig{down: never, outage: never}, restarts, false, "quorum apply done"},
		"a retry":                  {rig{down: never, outage: never}, restarts, true, "quorum apply wait done failed"},
		"a stop":                   {rig{outage: never}, stops, false, "quorum apply done"},
		"a manifest that goes":     {rig{}, stops | state.ChangesStaticPods, false, "quorum apply wait done"},
	} {
		synctest.Test(t, func(t *testing.T) {
			r := &c.rig
			call := &state.Call{Run: &state.Run{}, Host: &state.Host{Name: "cp1", Roles: []string{state.RoleEtcd}}, Repeat: c.repeat, Reporter: r}
			if _, err := guard(t.Context(), r, c.traits, r, call); err != nil {
				r.note("failed")
			}
			if got := strings.Join(r.events, " "); got != c.want {
				t.Errorf("%s: got %q, want %q", name, got, c.want)
			}
		})
	}
}
