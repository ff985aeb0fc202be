package hoststate

import (
	"context"
	"slices"

	"orchd/engine/state"
	"orchd/modules/host"
	"orchd/modules/kube"
	"orchd/modules/kubeadm/layout"
	"orchd/states/internal/kit"
	"orchd/states/site"
)

func undoRestoreKind(s *site.Site) kit.Kind {
	return kit.Kind{
		Name:   "undo.restore",
		Doc:    "Puts back the files, packages and units that the run changed, and restarts the units that it restarted.",
		Scope:  state.Targeted,
		Traits: state.Login | state.Disrupts | state.RestartsControlPlane | state.LeavesReceipts,
		Needs:  kube.ToHold, MoreNeeds: recordNeeds,
		// The usual guard would wait for a broken member that only the reboot after this step mends.
		GuardsItself: true,
		New:          func() state.State { return &undoRestore{site: s} },
	}
}

type undoRestore struct {
	Choices `yaml:",inline"`

	site *site.Site
}

func (u *undoRestore) Check(ctx context.Context, call *state.Call) (state.Verdict, error) {
	undo, err := readUndo(ctx, u.site, call)
	if err != nil {
		return state.Verdict{}, err
	}
	if undo.Restored() || !undo.Pending() {
		return kit.Satisfied("nothing is left to put back")
	}
	plan, err := u.foresee(undo, call)
	if err != nil {
		return state.Verdict{}, err
	}
	return DueOnce(ctx, u.site, call, "would put back "+describeRollback(plan))
}

func (u *undoRestore) Apply(ctx context.Context, call *state.Call) (state.Outcome, error) {
	undo, err := readUndo(ctx, u.site, call)
	if err != nil {
		return state.Outcome{}, kit.Refused(err)
	}
	plan, err := u.foresee(undo, call)
	if err != nil {
		return state.Outcome{}, kit.Refused(err)
	}
	// This asks only that the other members keep the quorum, so one that is broken already may be mended.
	done, err := u.site.ClearToHalt(ctx, call, call.Run.Does(state.AcceptsDowntime, call.Host) || call.Run.Does(state.AcceptsDowntime, nil))
	if err != nil {
		return state.Outcome{}, err
	}
	defer done()
	outcome := state.Outcome{Changed: true, Note: "put back " + describeRollback(plan)}
	if !undo.Restored() {
		if err := editRecord(ctx, u.site, call.Host, kube.RollingBack(takenBack(call))); err != nil {
			return state.Outcome{}, kit.Refused(err)
		}
		if outcome.Output, err = undo.Restore(ctx, siteMachines{u.site}.connect(call.Host), Repeatable(u.site, call), plan); err != nil {
			return state.Outcome{Output: outcome.Output}, err
		}
	}
	if slices.ContainsFunc(plan.Files, func(path string) bool { return layout.Overlaps(path, layout.ManifestDir) }) {
		err = kit.AwaitStaticPods(ctx, call)
	}
	return outcome, err
}

func describeRollback(plan host.Rollback) string {
	text := clauses(clause("files", plan.Files), clause("packages", plan.Packages), clause("units", plan.Units), clause("but not", slices.Concat(plan.Left, plan.Lost)))
	if len(plan.Files)+len(plan.Packages)+len(plan.Units) == 0 {
		return clauses("nothing", clause("left", plan.Left))
	}
	return text
}
