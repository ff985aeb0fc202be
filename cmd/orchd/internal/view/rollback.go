package view

import (
	"fmt"
	"io"
	"slices"

	"orchd/engine/journal"
	"orchd/engine/plan"
	"orchd/engine/state"
)

// lasting says what no rollback could take back of a plan, unless nobody would think of rolling that back.
func lasting(p *plan.Plan) []string {
	var traits state.Traits
	reversible := false
	for s, task := range p.Tasks {
		if s.Precheck || task.Host == nil {
			continue
		}
		for _, step := range task.Steps {
			if reversible = reversible || isReversible(step); step.State != nil {
				traits |= step.Kind.TraitsOf(step.State)
			} else {
				traits |= step.Traits()
			}
		}
	}
	if !reversible && !traits.Has(state.Cordons|state.UpgradesControlPlane) {
		return nil
	}
	return state.Lasting(traits.Has)
}

func isReversible(step *plan.Step) bool {
	_, changesFiles := step.State.(state.FileChanger)
	return changesFiles || step.Traits().Has(state.ChangesPackages)
}

// writeRolledBack names each host that failed and was put right, and why it failed.
func (e Ending) writeRolledBack(w io.Writer, style Style) {
	for _, task := range e.History.Tasks() {
		failures := slices.DeleteFunc(task.Failures(), func(step *journal.StepHistory) bool { return step.Optional })
		if task.Recovered && task.Result == journal.Failed && len(failures) > 0 {
			fmt.Fprintf(w, "%s was %s and works again, after %s failed: %s\n",
				task.Host, style.paint(yellow, "rolled back"), firstLine(failures[0].Name), firstLine(failures[0].Error))
		}
	}
}

// wayBack offers a rollback if some Node holds files or packages of the run.
func (e Ending) wayBack() []nextCommand {
	if e.Plan == nil {
		return nil
	}
	for s, task := range e.Plan.Tasks {
		past := e.History.Task(s.Name, hostName(task))
		if past == nil || past.Recovered || task.Host == nil || !task.Host.Node || task.Host.ChangedBy != "" {
			continue
		}
		if slices.ContainsFunc(past.Steps, func(step *journal.StepHistory) bool {
			return step.Step <= len(task.Steps) && isReversible(task.Steps[step.Step-1]) && step.Result != journal.OK && step.Result != journal.Skipped
		}) {
			return []nextCommand{{"To take the change back", "orchd rollback " + e.Run + e.Flags}}
		}
	}
	return nil
}
