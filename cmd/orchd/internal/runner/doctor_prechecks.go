package runner

import (
	"context"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"orchd/cmd/orchd/internal/view"
	"orchd/engine/plan"
	"orchd/engine/state"
)

// These are the limits of the slowest pre-checks in a roll.
const (
	precheckBatch   = 32
	precheckTimeout = 15 * time.Minute
)

// checkedAlready names the pre-checks for which the doctor has lines of its own.
var checkedAlready = []string{"logins", "api-health", "etcd-health", "permissions"}

// runPrechecks runs those of an update, so that the doctor and a run agree. Unlike a run, it goes on after one has failed.
func (e *examination) runPrechecks(ctx context.Context, update *state.Run, p *plan.Plan) {
	ctx, cancel := context.WithTimeout(ctx, precheckTimeout)
	defer cancel()
	// Mostly they are of a host whose line says the same.
	if !slices.ContainsFunc(e.checks, func(c view.Check) bool { return c.Result == view.CheckFailed }) {
		for _, refusal := range p.Refusals {
			e.add("update", view.CheckFailed, refusal)
		}
	}
	var group errgroup.Group
	group.SetLimit(precheckBatch)
	var all []*findings
	for s, task := range p.Tasks {
		if !s.Precheck || slices.Contains(checkedAlready, s.Name) || task.Host != nil && task.Host.LoginError != "" {
			continue
		}
		for step := range task.KindSteps {
			found := &findings{logReporter: logReporter{e.workspace}, name: s.Name}
			if task.Host != nil {
				found.name = "host " + task.Host.Name
			}
			all = append(all, found)
			group.Go(func() error {
				if _, err := step.State.Check(ctx, &state.Call{Run: update, Host: task.Host, Reporter: found}); err != nil {
					found.checks = append(found.checks, view.Check{Name: found.name, Result: view.CheckFailed, Detail: err.Error()})
				}
				return nil
			})
		}
	}
	_ = group.Wait() // each failure is in its findings
	for _, found := range all {
		e.checks = append(e.checks, found.checks...)
	}
}

// findings turns a step's warnings into lines of the diagnosis.
type findings struct {
	logReporter
	name   string
	checks []view.Check
}

func (f *findings) Warn(format string, args ...any) {
	f.checks = append(f.checks, view.Check{Name: f.name, Result: view.CheckWarned, Detail: fmt.Sprintf(format, args...)})
}
