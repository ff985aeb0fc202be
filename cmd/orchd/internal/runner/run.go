package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"orchd/cmd/orchd/internal/config"
	"orchd/cmd/orchd/internal/discover"
	"orchd/engine"
	"orchd/engine/compile"
	"orchd/engine/journal"
	"orchd/engine/plan"
	"orchd/engine/state"
	"orchd/engine/store"
)

// Run takes the locks, discovers the hosts, compiles the plan and carries it out. It holds no lock while it waits
// for an answer or a window. A run that was recorded to its end is no error, whatever its result.
func (r *Runner) Run(ctx context.Context, request Request, front Frontend) (Outcome, error) {
	return r.work(ctx, front, func(w *workspace) error {
		overtaken, err := w.recallBegun(request.Begun)
		if err != nil {
			return err
		}
		asked := request
		for {
			err := w.attempt(ctx, asked, overtaken)
			if question, ok := errors.AsType[approvalNeeded](err); ok {
				if !front.Approve(ctx, question.Proposal) {
					return cmp.Or(ctx.Err(), errors.New("not confirmed; nothing was changed"))
				}
				asked.Approved = question.Hash
				continue
			}
			if postponed, ok := errors.AsType[postponement](err); ok {
				if err := w.waitOut(ctx, postponed); err != nil {
					return err
				}
			} else if closed, ok := errors.AsType[overtakenError](err); ok {
				w.inform(closed.Error() + "; planning afresh")
				w.closeNotifiers(nil)
				overtaken, w.outcome = append(overtaken, closed), Outcome{}
			} else {
				return err
			}
			// Whoever answered has agreed to the wait, and so to a fresh plan. The request's own approval still binds.
			asked.Approved, asked.Yes = request.Approved, true
			if err := w.loadConfig(); err != nil {
				return err
			}
		}
	})
}

// attempt goes one way: lock, discover, compile, and then the pre-checks and the work.
// overtaken holds the runs that this call has begun and had to close.
func (w *workspace) attempt(ctx context.Context, request Request, overtaken []overtakenError) error {
	j, err := w.connectAndLoad(ctx, request)
	if err != nil {
		return err
	}
	w.notifiers.orchestration = j.orchestration.Name()
	if isExec(j.orchestration.Name(), j.needs.Lock) {
		w.config.Notify = config.Notify{Events: new(false)}
	}
	held := &locks{w: w, mode: j.needs.Lock}
	defer held.release()
	if err := held.takeFolder(); err != nil {
		return err
	}
	if err := w.checkNotBlocked(j); err != nil {
		return err
	}
	started := time.Now()
	id, err := w.store.NewID(started)
	if err != nil {
		return withKind(Refused, err)
	}
	hosts, err := w.lockAndFindHosts(ctx, j, held, id)
	if err != nil {
		return err
	}
	if j.takesBack != "" {
		if err := w.checkNotBlocked(j); err != nil {
			return err
		}
	}
	if j.diagnosis != nil && len(j.diagnosis.Route) == 0 {
		w.outcome.Note = j.diagnosis.String()
		return nil
	}
	p, err := j.compile(hosts, false)
	if err != nil {
		return err
	}
	if j.diagnosis != nil && j.Approved == "" && (j.Yes || !w.front.Attended()) {
		w.inform("the diagnosis:\n" + j.diagnosis.String() + "\n")
	}
	if err := w.checkApproval(ctx, j, p, hosts); err != nil {
		return err
	}
	if err := checkNothingRepeated(p, overtaken); err != nil {
		return err
	}
	if until := engine.PostponedUntil(p); !until.IsZero() {
		return postponement{until}
	}
	inputs := &store.Inputs{
		Started: started, Sources: j.orchestration.Sources(), Args: j.Args, Hosts: hosts, Groups: j.Groups, Limit: j.Limit,
		Emergency: j.needs.Takeover, Lock: j.needs.Lock, After: held.lastChange(), PlanHash: p.Hash, Cluster: w.cluster,
		TakesBack: j.takesBack, Diagnosed: j.diagnosis != nil,
	}
	if keeper, ok := w.front.(Keeper); ok {
		if err := keeper.Begin(id); err != nil {
			return withKind(Refused, err)
		}
	}
	run, err := w.store.Create(id, inputs, j.pillar)
	if err != nil {
		return withKind(Refused, err)
	}
	e := execution{
		workspace: w, stored: storedRun{Run: run, history: &journal.History{}}, locks: held,
		inputs: inputs, plan: p, run: engine.NewRun(id, started, hosts, p), warnings: j.pillar.Warnings,
	}
	err = e.drive(ctx, func(d *engine.Driver, ctx context.Context) (journal.Result, error) { return d.Start(ctx, j.Args) })
	if err == nil && e.overtakenBy != "" {
		return overtakenError{e.stored, e.plan, e.overtakenBy}
	}
	return err
}

func (w *workspace) checkNotBlocked(j *job) error {
	if j.needs.Takeover || j.needs.Lock == compile.LockNone || w.mayTakeBackUnfinished(j) {
		return nil
	}
	return w.checkNoUnfinishedRun()
}

// lockAndFindHosts looks at how the hosts stand only once no other run can change that.
func (w *workspace) lockAndFindHosts(ctx context.Context, j *job, held *locks, run string) (_ []*state.Host, err error) {
	if j.needs.Diagnosis != nil {
		return w.lockAndDiagnose(ctx, j, held, run)
	}
	known := discover.Offline(w.configuredHosts())
	if w.avoidsAPI(j) {
		if known, err = w.knownHosts(ctx, j.Via); err != nil {
			return nil, err
		}
	}
	held.discovers = true
	if err := held.takeClusterOrClaims(ctx, run, j.orchestration.Name(), known, j.needs.Takeover); err != nil {
		return nil, w.explainOutage(j, err)
	}
	if w.avoidsAPI(j) {
		known, err = w.inspect(ctx, j, known)
	} else {
		known, err = w.findHosts(ctx, j)
	}
	if err == nil {
		held.finishAnnouncing(ctx, known)
	}
	return known, err
}

// An overtakenError says that a run was closed, because another started while it waited for its window.
type overtakenError struct {
	run  storedRun
	plan *plan.Plan
	by   string
}

func (e overtakenError) Error() string {
	return fmt.Sprintf("run %s was closed, because run %s started while it waited for its window", e.run.ID, e.by)
}

// recallBegun passes over a run that was never stored.
func (w *workspace) recallBegun(ids []string) (closed []overtakenError, err error) {
	for _, id := range ids {
		if stored, found := w.localRun(id); found {
			e := execution{workspace: w, stored: stored}
			if err := e.recompile(); err != nil {
				return nil, withKind(Refused, fmt.Errorf("nobody can tell what run %s has done of this request: %w", id, err))
			}
			closed = append(closed, overtakenError{run: stored, plan: e.plan})
		}
	}
	return closed, nil
}

// checkNothingRepeated keeps a fresh plan from disrupting a host twice, as it would with force=true.
func checkNothingRepeated(p *plan.Plan, overtaken []overtakenError) error {
	takesOut := func(task *plan.Task) bool { return task.Host != nil && taskHas(task, state.Prepares|state.Halts) }
	for _, closed := range overtaken {
		// In a plan that takes no host out of service, the work is whatever disrupts one.
		isWork := takesOut
		if !planHas(closed.plan, state.Prepares|state.Halts) {
			isWork = func(task *plan.Task) bool { return task.Host != nil && taskHas(task, state.Disrupts) }
		}
		through := map[string]bool{}
		for s, task := range closed.plan.Tasks {
			if isWork(task) {
				past := closed.run.history.Task(s.Name, task.Host.Name)
				through[task.Host.Name] = through[task.Host.Name] || past != nil && past.Result == journal.Changed
			}
		}
		for s, task := range p.Tasks {
			if isWork(task) && through[task.Host.Name] {
				return withKind(Refused, fmt.Errorf("a fresh plan would repeat state %s on %s, which run %s has finished; "+
					"`orchd show %[3]s` names the hosts that are through, and --limit selects the others", s.Name, task.Host.Name, closed.run.ID))
			}
		}
	}
	return nil
}
