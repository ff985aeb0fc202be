package hoststate

import (
	"context"

	"orchd/engine/state"
	"orchd/states/internal/kit"
	"orchd/states/site"
)

func undoRebootDueKind(s *site.Site) kit.Kind {
	return kit.Kind{
		Name:   "undo.reboot_due",
		Doc:    "Counts as changed, for the onchanges of a reboot, if the host has booted with what the run changed.",
		Scope:  state.Targeted,
		Traits: state.Login,
		New:    func() state.State { return &undoRebootDue{site: s} },
	}
}

type undoRebootDue struct{ site *site.Site }

const rebootDueNote = "the old files and packages need a reboot"

func (u *undoRebootDue) Check(ctx context.Context, call *state.Call) (state.Verdict, error) {
	undo, err := readUndo(ctx, u.site, call)
	if err != nil {
		return state.Verdict{}, err
	}
	if !undo.RebootDue() {
		return kit.Satisfied("no reboot is needed")
	}
	return state.Verdict{Note: rebootDueNote}, nil
}

func (u *undoRebootDue) Apply(context.Context, *state.Call) (state.Outcome, error) {
	return state.Outcome{Changed: true, Note: rebootDueNote}, nil
}
