package hoststate

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"orchd/engine/state"
	"orchd/states/internal/kit"
	"orchd/states/site"
)

func undoPossibleKind(s *site.Site) kit.Kind {
	return kit.Kind{
		Name:   "undo.possible",
		Doc:    "Fails unless the host has kept something of the run to put back, which nobody has changed since. It warns of what will stay.",
		Scope:  state.Targeted,
		Traits: state.Looks | state.Login,
		New:    func() state.State { return &undoPossible{site: s} },
	}
}

type undoPossible struct {
	state.Probe
	Choices `yaml:",inline"`

	site *site.Site
}

func (u *undoPossible) Check(ctx context.Context, call *state.Call) (state.Verdict, error) {
	undo, err := readUndo(ctx, u.site, call)
	if err != nil {
		return state.Verdict{}, err
	}
	name, run := call.Host.Name, takenBack(call)
	switch receipt, err := u.site.SSH(call.Host).Running(ctx, run); {
	case err != nil:
		return state.Verdict{}, err
	case receipt != "":
		return state.Verdict{}, fmt.Errorf("a script of run %s is still running on %s; wait for it, or end it with `orchd abort %[1]s --kill`", run, name)
	case undo.Restored():
		return kit.Satisfied("already put back")
	case !undo.Pending():
		return state.Verdict{}, state.Permanent(fmt.Errorf("nothing could be undone on %s: the run changed no file, package or unit there but through scripts, if at all", name))
	}
	plan, err := u.foresee(undo, call)
	if err != nil {
		return state.Verdict{}, err
	}
	lost := clause("neither the host nor a repository has", plan.Lost)
	if lost != "" && len(plan.Files)+len(plan.Packages)+len(plan.Units) == 0 {
		return state.Verdict{}, state.Permanent(errors.New("nothing could be undone on " + name + ": " + lost))
	}
	if lost != "" {
		call.Warn("some packages stay as they are: %s", lost)
	}
	if lasting := undo.Lasting(); len(lasting) > 0 {
		call.Warn("the rollback cannot undo %s", strings.Join(lasting, ", nor "))
	}
	return kit.Satisfied("the host has kept what it takes")
}
