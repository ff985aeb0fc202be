package runner

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"orchd/cmd/orchd/internal/view"
	"orchd/engine"
	"orchd/engine/compile"
	"orchd/engine/plan"
	"orchd/engine/state"
)

// An approvalNeeded ends an attempt, so that the question is put with nothing locked.
type approvalNeeded struct{ *Proposal }

func (approvalNeeded) Error() string { return "the plan needs an approval" }

// checkApproval has the plan shown where somebody can answer. A plan with a question of its own insists on an answer.
func (w *workspace) checkApproval(ctx context.Context, j *job, p *plan.Plan, hosts []*state.Host) error {
	switch {
	case j.Approved != "" && j.Approved != p.Hash:
		return withKind(Refused, errors.New("the plan is no longer the one that was approved: its hosts or steps have changed since. Nothing was changed"))
	case j.Approved != "", j.Yes, len(p.Refusals) > 0, !w.front.Attended() && p.Confirm == "", view.NewOutline(p, nil, w.masker.Mask).Idle():
		return nil
	case !w.front.Attended():
		return fmt.Errorf("%s needs an answer, or --yes: %s", p.Name, p.Confirm)
	}
	run := engine.NewRun("", time.Now(), hosts, p)
	expected := engine.WithoutSkipped(ctx, p, run)
	outline := view.NewOutline(expected, nil, w.masker.Mask)
	outline.SetRescue(j.diagnosis)
	w.addConditions(ctx, outline, p)
	w.foresee(ctx, outline, expected, run)
	return approvalNeeded{w.propose(j, p, outline)}
}

func (w *workspace) propose(j *job, p *plan.Plan, outline *view.Outline) *Proposal {
	var destroys []string
	for _, task := range p.Tasks {
		if task.Host != nil && taskHas(task, state.RemovesMember|state.RemovesNode|state.Wipes|state.Recreates) {
			destroys = append(destroys, task.Host.Name)
		}
	}
	return &Proposal{
		Outline: outline, Hash: p.Hash, Question: w.masker.Mask(p.Confirm), Mask: w.masker.Mask,
		Emergency: j.needs.Takeover, Lockless: j.needs.Lock == compile.LockNone, Destroys: slices.Compact(slices.Sorted(slices.Values(destroys))),
	}
}
