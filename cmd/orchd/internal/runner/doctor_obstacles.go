package runner

import (
	"context"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"

	"orchd/cmd/orchd/internal/view"
	"orchd/engine/plan"
	"orchd/engine/state"
)

// These are the limits of the same pre-checks in a roll.
const (
	obstacleBatch   = 32
	obstacleTimeout = 15 * time.Minute
)

// checkObstacles runs the update's own pre-checks of each host's boot and packages, so that the doctor and a run agree.
func (e *examination) checkObstacles(ctx context.Context, update *state.Run, p *plan.Plan) {
	ctx, cancel := context.WithTimeout(ctx, obstacleTimeout)
	defer cancel()
	var group errgroup.Group
	group.SetLimit(obstacleBatch)
	var all []*hostFindings
	for s, task := range p.Tasks {
		if s.Name != "reboots" && s.Name != "installs" || task.Host.LoginError != "" {
			continue
		}
		for step := range task.KindSteps {
			found := &hostFindings{logReporter: logReporter{e.workspace}, name: "host " + task.Host.Name}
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

// hostFindings turns a step's warnings into findings.
type hostFindings struct {
	logReporter
	name   string
	checks []view.Check
}

func (f *hostFindings) Warn(format string, args ...any) {
	f.checks = append(f.checks, view.Check{Name: f.name, Result: view.CheckWarned, Detail: fmt.Sprintf(format, args...)})
}
