package runner

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"orchd/cmd/orchd/internal/discover"
	"orchd/cmd/orchd/internal/view"
	"orchd/engine"
	"orchd/engine/inventory"
	"orchd/engine/journal"
	"orchd/engine/plan"
	"orchd/engine/state"
)

// Plan says what a run would do and what would stop it. It takes no lock and changes no host.
func (r *Runner) Plan(ctx context.Context, request Request) (*Proposal, error) {
	return call(ctx, r, func(w *workspace) (*Proposal, error) {
		j, hosts, p, err := w.compileLive(ctx, request)
		if err != nil {
			return nil, err
		}
		if j.diagnosis != nil {
			outline := view.NewOutline(p, nil, w.masker.Mask)
			outline.SetRescue(j.diagnosis)
			return w.propose(j, p, outline), nil
		}
		driver := engine.Driver{Plan: p, Run: engine.NewRun("", time.Now(), hosts, p), Mask: w.masker.Mask, Interrupt: ctx.Done()}
		precheck := driver.Precheck
		if j.needs.Upgrade != nil { // Its verdict takes a while, and is to come whole.
			precheck = driver.PrecheckAll
		}
		checks, err := precheck(context.WithoutCancel(ctx))
		if err != nil {
			return nil, withKind(Failed, err)
		}
		driver.Plan = engine.WithoutSkipped(ctx, p, driver.Run)
		outlooks := driver.Preview(ctx)
		outline := view.NewOutline(driver.Plan, outlooks, w.masker.Mask)
		w.addFileDiffs(ctx, outline, driver.Plan, driver.Run, outlooks)
		w.addConditions(ctx, outline, p)
		addPrechecks(outline, checks)
		w.foresee(ctx, outline, driver.Plan, driver.Run)
		w.addWarnings(outline, j.pillar.Warnings...)
		if err := w.checkNotBlocked(j); err != nil {
			w.addWarnings(outline, err.Error())
		}
		return w.propose(j, p, outline), ctx.Err()
	})
}

// PlanUnchecked is Plan without the pre-checks, the previews and the forecast.
func (r *Runner) PlanUnchecked(ctx context.Context, request Request) (*Proposal, error) {
	return call(ctx, r, func(w *workspace) (*Proposal, error) {
		j, _, p, err := w.compileLive(ctx, request)
		if err != nil {
			return nil, err
		}
		return w.propose(j, p, view.NewOutline(p, nil, w.masker.Mask)), nil
	})
}

// PlanOffline compiles for the hosts in the config, and contacts nothing.
func (r *Runner) PlanOffline(ctx context.Context, request Request) (*Proposal, error) {
	return call(ctx, r, func(w *workspace) (*Proposal, error) {
		j, err := w.loadJob(ctx, request, true)
		if err != nil {
			return nil, err
		}
		hosts := discover.Offline(w.configuredHosts())
		inventory.Arrange(hosts, j.groups)
		p, err := j.compile(hosts, true)
		if err != nil {
			return nil, err
		}
		outline := view.NewOutline(p, nil, w.masker.Mask)
		w.addWarnings(outline, j.pillar.Warnings...)
		return w.propose(j, p, outline), nil
	})
}

func (w *workspace) compileLive(ctx context.Context, request Request) (j *job, hosts []*state.Host, p *plan.Plan, err error) {
	if j, err = w.connectAndLoad(ctx, request); err != nil {
		return nil, nil, nil, err
	}
	if hosts, err = w.findHosts(ctx, j); err != nil {
		return nil, nil, nil, err
	}
	p, err = j.compile(hosts, false)
	return j, hosts, p, err
}

// addConditions says whether each of the plan's windows and gates is open now.
func (w *workspace) addConditions(ctx context.Context, outline *view.Outline, p *plan.Plan) {
	for _, condition := range engine.Standings(ctx, p) {
		condition.Subject, condition.Detail = w.masker.Mask(condition.Subject), w.masker.Mask(condition.Detail)
		outline.Standings = append(outline.Standings, condition)
	}
}

func (w *workspace) addWarnings(outline *view.Outline, warnings ...string) {
	for _, warning := range warnings {
		w.warn(warning)
		outline.Warnings = append(outline.Warnings, w.masker.Mask(warning))
	}
}

func addPrechecks(outline *view.Outline, checks *journal.History) {
	results := map[string]string{}
	for _, s := range checks.States {
		switch {
		case s.Result == journal.Failed:
			results[s.Name] = "failed"
		case s.Result == journal.Stopped:
			results[s.Name] = "not checked"
		case len(s.Tasks) > 0:
			results[s.Name] = "passed"
		}
	}
	for i, s := range outline.States {
		if s.Precheck {
			outline.States[i].Result = cmp.Or(results[s.Name], "left to the run")
		}
	}
	for _, warning := range checks.Warnings {
		outline.Warnings = append(outline.Warnings, warning.Text)
	}
	for _, task := range checks.Tasks() {
		for _, step := range task.Failures() {
			text := fmt.Sprintf("%s: %s", task.State, step.Error)
			if task.Host != "" {
				text = fmt.Sprintf("%s on %s: %s", task.State, task.Host, step.Error)
			}
			if step.Optional {
				outline.Warnings = append(outline.Warnings, text)
			} else {
				outline.Refusals = append(outline.Refusals, text)
			}
		}
	}
}
