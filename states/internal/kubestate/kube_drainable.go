package kubestate

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"orchd/engine/state"
	"orchd/modules/kube"
	"orchd/modules/kube/forecast"
	"orchd/states/internal/kit"
)

func kubeDrainableKind(w world) kit.Kind {
	return kit.Kind{
		Name:   "kube.drainable",
		Doc:    "Reports every pod that would stop one of the run's drains, or suffer from it, each with its remedy.",
		Traits: state.Looks,
		Needs:  kube.ToForecast,
		New:    func() state.State { return &drainable{world: w} },
	}
}

type drainable struct {
	state.Probe
	world       world
	SkipBlocked bool   `yaml:"skip_blocked" doc:"Only warn of blockers, since kube.budgets_allow will leave their Nodes out."`
	Topology    string `yaml:"topology" doc:"The topology of kube.budgets_allow, to refuse a label that no Node has before anything changes."`
}

func (d *drainable) Validate() error { return validTopology(d.Topology) }

func (d *drainable) Check(ctx context.Context, call *state.Call) (state.Verdict, error) {
	client, err := d.world.Kube()
	if err != nil {
		return state.Verdict{}, err
	}
	drains := plannedDrains(call.Run)
	if call.Host != nil {
		maps.DeleteFunc(drains, func(node string, _ forecast.Drain) bool { return node != call.Host.Name })
	}
	if len(drains) == 0 {
		return kit.Satisfied("no Node will be drained")
	}
	found, err := d.examine(ctx, client, drains)
	if err != nil {
		return state.Verdict{}, err
	}
	kit.WarnAll(call, found.Warnings)
	blocked := slices.Sorted(maps.Keys(found.Blocked))
	if len(blocked) == 0 {
		return kit.Satisfied(count(len(drains), "Node") + " can be drained")
	}
	// An unfinished Node cannot be skipped: it would stay cordoned while others go down beside it.
	unfinished := slices.IndexFunc(blocked, func(node string) bool { return drains[node].Unfinished })
	if !d.SkipBlocked || unfinished >= 0 {
		refusal := strings.Join(found.Blockers, "\n")
		switch {
		case d.SkipBlocked:
			refusal += "\nskip_blocked cannot leave out " + blocked[unfinished] + ", which an earlier run left cordoned"
		case unfinished < 0 && len(blocked) < len(drains) && call.Run.Has(state.LeavesOutBlocked):
			refusal += fmt.Sprintf("\nor pass skip_blocked=true, to leave out %s and roll the rest", count(len(blocked), "Node"))
		}
		return state.Verdict{}, state.Permanent(errors.New(refusal))
	}
	kit.WarnAll(call, found.Blockers)
	call.Warn("skip_blocked leaves out %s", strings.Join(blocked, ", "))
	return kit.Satisfied(fmt.Sprintf("%d of %s can be drained", len(drains)-len(blocked), count(len(drains), "Node")))
}

func (d *drainable) examine(ctx context.Context, client *kube.Client, drains forecast.Drains) (found forecast.Findings, err error) {
	var mistyped error
	look := func(c forecast.Cluster) { found, mistyped = c.Examine(drains), knownTopology(c, d.Topology) }
	if err := client.Foresee(ctx, anySurge(drains), look); err != nil {
		return found, err
	}
	if mistyped != nil {
		return found, state.Permanent(mistyped)
	}
	if found.SurgeUnchecked {
		// A user who may not list Deployments keeps the hint as it is.
		_ = client.Foresee(ctx, true, look)
	}
	return found, nil
}

// plannedDrains describes each Node's first drain, which meets the pods that are there now.
func plannedDrains(run *state.Run) forecast.Drains {
	drains := forecast.Drains{}
	newcomer := slices.ContainsFunc(run.HostsWith(state.Joins), func(h *state.Host) bool { return !h.Node })
	for _, h := range run.HostsWith(state.Drains) {
		for _, step := range run.Steps(h) {
			if planned, isDrain := step.(*drain); isDrain && h.Node {
				drains[h.Name] = forecast.Drain{
					Consent: forecast.Consent(planned.consent()), Surge: planned.Surge, Unfinished: h.LeftCordoned(), Replaced: newcomer,
				}
				break
			}
		}
	}
	return drains
}

func anySurge(drains forecast.Drains) bool {
	for _, d := range drains {
		if d.Surge {
			return true
		}
	}
	return false
}
