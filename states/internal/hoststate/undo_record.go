package hoststate

import (
	"context"
	"strings"

	"orchd/engine/state"
	"orchd/modules/kube"
	"orchd/states/internal/kit"
	"orchd/states/site"
)

func undoRecordKind(s *site.Site) kit.Kind {
	return kit.Kind{
		Name:  "undo.record",
		Doc:   "Puts back the Node's record of its updates, so that it is stale again, and drops the old files and packages.",
		Scope: state.Targeted,
		Needs: kube.ToHold, MoreNeeds: recordNeeds,
		New: func() state.State { return &undoRecord{site: s} },
	}
}

type undoRecord struct{ site *site.Site }

func (u *undoRecord) Check(context.Context, *state.Call) (state.Verdict, error) {
	return state.Verdict{Note: "record the rollback"}, nil
}

func (u *undoRecord) Apply(ctx context.Context, call *state.Call) (state.Outcome, error) {
	undo, err := readUndo(ctx, u.site, call)
	if err != nil {
		return state.Outcome{}, err
	}
	again := undo.ChangedAgain()
	if len(again) > 0 {
		call.Warn("%s is not wholly rolled back: a hook or its boot has changed %s again; the old versions are in /var/lib/orchd/undo/%s/old",
			call.Host.Name, strings.Join(again, ", "), takenBack(call))
	}
	err = editRecord(ctx, u.site, call.Host, kube.RolledBack(takenBack(call), undo.Whole() && len(again) == 0))
	if err == nil {
		err = undo.Close(ctx, siteMachines{u.site}.connect(call.Host))
	}
	return state.Outcome{Changed: err == nil, Note: "recorded the rollback"}, err
}
