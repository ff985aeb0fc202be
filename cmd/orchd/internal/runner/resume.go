package runner

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"orchd/engine"
	"orchd/engine/compile"
	"orchd/engine/journal"
)

// A ResumeRequest asks to continue a run.
type ResumeRequest struct {
	// Run is an ID, or its beginning or end. Empty means the run that is in the way, or else the newest.
	Run string
	// Choice is what to do with steps whose outcome is unknown.
	Choice engine.Choice
	// Timeouts are of the form name=value. Each gives a parameter that is a duration a new value, also for later resumes.
	Timeouts []string
	// AtBoot continues only a run that was killed within the last hour, and that nobody had asked to stop.
	AtBoot bool
}

// Resume continues a run with the plan and the pillar that it began with.
func (r *Runner) Resume(ctx context.Context, request ResumeRequest, front Frontend) (Outcome, error) {
	return r.work(ctx, front, func(w *workspace) error {
		for _, arg := range request.Timeouts {
			if _, value, _ := strings.Cut(arg, "="); !isDuration(value) {
				return fmt.Errorf("%s is no duration such as 90s or 10m, and %s", arg, parametersFixed)
			}
		}
		return w.reopen(ctx, reopening{run: request.Run, verb: "resume", atBoot: request.AtBoot}, func(e *execution) error {
			e.timeouts = request.Timeouts
			if request.AtBoot {
				return e.resumeAtBoot(ctx)
			}
			return e.resume(ctx, request.Choice)
		})
	})
}

func (e *execution) resume(ctx context.Context, choice engine.Choice) error {
	if e.stored.damage != nil || e.stored.history.Aborting {
		return withKind(Failed, e.stored.blockingError())
	}
	if err := e.checkNotOvertaken(); err != nil {
		return err
	}
	if err := e.recompile(); errors.Is(err, errBadTimeout) {
		return err
	} else if err != nil {
		return withKind(Failed, fmt.Errorf("run %s cannot be resumed: %v; close it with `orchd abort %[1]s`", e.stored.ID, err)) //nolint:errorlint // its positions are in stored files
	}
	hosts := e.run.Hosts
	if e.stored.isRescue() {
		hosts = answering(hosts)
	}
	if err := e.locks.takeClusterOrClaims(ctx, e.stored.ID, e.plan.Name, hosts, e.inputs.Emergency); err != nil {
		return err
	}
	// Only now can a run from another machine be seen.
	if err := e.checkNotOvertaken(); err != nil {
		return err
	}
	if err := e.checkNoneQuarantined(ctx); err != nil {
		return err
	}
	e.warnOfEdits(e.inputs.Sources)
	// A run that was killed before its pre-checks began must still meet its refusals.
	notBegun := len(e.stored.history.States) == 0
	updated, departed := e.recallFromCluster(ctx), e.departures(ctx)
	err := e.drive(ctx, func(d *engine.Driver, ctx context.Context) (journal.Result, error) {
		d.Updated, d.Departed = updated, departed
		if notBegun {
			return d.Start(ctx, e.inputs.Args)
		}
		return d.Resume(ctx, choice)
	})
	if err == nil && e.overtakenBy != "" {
		return withKind(Refused, fmt.Errorf("%w; start a new run", overtakenError{e.stored, e.plan, e.overtakenBy}))
	}
	return err
}

// recompile makes the run's plan again from its stored inputs, whatever has become of the files since.
func (e *execution) recompile() error {
	inputs, err := e.stored.Inputs()
	if err != nil {
		return err
	}
	if e.site != nil {
		e.site.SetHosts(inputs.Hosts)
		e.addAPIServers(inputs.Hosts)
	}
	j := &job{Request: Request{Selection: Selection{Groups: inputs.Groups, Limit: inputs.Limit}}}
	if j.pillar, err = e.stored.Pillar(); err != nil {
		return err
	}
	e.masker = j.pillar.Masker()
	if j.orchestration, err = compile.Reload(inputs.Sources, e.catalog); err != nil {
		return err
	}
	if j.params, err = j.orchestration.Bind(inputs.Args); err != nil {
		return err
	}
	e.masker = j.masker()
	if err := j.parseGroups(); err != nil {
		return err
	}
	p, err := j.compile(inputs.Hosts, false)
	if err != nil {
		return err
	}
	if p.Hash != inputs.PlanHash {
		return errors.New("its stored inputs no longer give the plan that it began with")
	}
	if timeouts := slices.Concat(e.stored.history.Timeouts, e.timeouts); len(timeouts) > 0 {
		if p, err = j.withTimeouts(p, inputs.Hosts, timeouts); err != nil {
			return fmt.Errorf("%w: %w", errBadTimeout, err)
		}
	}
	e.inputs, e.plan, e.run = inputs, p, engine.NewRun(e.stored.ID, inputs.Started, inputs.Hosts, p)
	if e.site != nil {
		e.site.GuardKeys(e.run)
	}
	return nil
}
