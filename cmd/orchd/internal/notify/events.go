package notify

import (
	"context"
	"fmt"
	"strings"
	"time"

	"orchd/engine/journal"
	"orchd/engine/plan"
	"orchd/engine/state"
	"orchd/modules/kube"
)

const (
	mostEventsWaiting = 10_000
	// eventGrace is how long orchd's exit may wait for the last Events.
	eventGrace = 5 * time.Second
)

// Events puts an Event on a Node when a state first changes something there, and another when that state ends.
type Events struct {
	run, orchestration string
	// nodes holds the hosts that are Nodes, or may become one in this run.
	nodes, prechecks map[string]bool
	// touched holds the tasks that have had their first Event, by state and host.
	touched map[[2]string]bool
	outbox  *outbox[kube.NodeEvent]
}

// NewEvents starts to send through post. Close must follow.
func NewEvents(run *state.Run, p *plan.Plan, post func(context.Context, kube.NodeEvent) error) *Events {
	e := &Events{
		run: run.ID, orchestration: p.Name, outbox: newOutbox(mostEventsWaiting, post),
		nodes: map[string]bool{}, prechecks: map[string]bool{}, touched: map[[2]string]bool{},
	}
	for _, host := range run.Hosts {
		e.nodes[host.Name] = host.Node || host.Spare
	}
	for _, s := range p.States {
		e.prechecks[s.Name] = s.Precheck
	}
	return e
}

// Record takes the run's next record, which is in the history already.
func (e *Events) Record(r journal.Record, history *journal.History) {
	if !e.nodes[r.Host] || e.prechecks[r.State] {
		return
	}
	task := [2]string{r.State, r.Host}
	switch {
	case r.Event == journal.StepApplying && !e.touched[task]:
		e.touched[task] = true
		e.post(r, "OrchdStarted", "began")
	case r.Event != journal.HostFinished:
	case r.Result == journal.Failed:
		e.post(r, "OrchdFailed", "failed"+cause(history.Task(r.State, r.Host)))
	case r.Result == journal.Stopped && (e.touched[task] || len(changes(history.Task(r.State, r.Host))) > 0):
		e.post(r, "OrchdStopped", "was stopped before its end")
	case r.Result == journal.Changed:
		e.post(r, "OrchdFinished", "finished: "+strings.Join(changes(history.Task(r.State, r.Host)), ", "))
	case e.touched[task]:
		e.post(r, "OrchdFinished", "finished, and changed nothing")
	}
}

func (e *Events) post(r journal.Record, reason, what string) {
	e.outbox.add(kube.NodeEvent{
		ID: fmt.Sprintf("%s-%06d", e.run, r.Seq), Node: r.Host, Time: r.Time, Reason: reason, Warning: r.Result == journal.Failed,
		Message: fmt.Sprintf("%s, run %s: state %s %s", e.orchestration, e.run, r.State, what),
	})
}

func cause(task *journal.TaskHistory) string {
	for _, step := range task.Failures() {
		return fmt.Sprintf(" at %s: %s", step.Name, firstLine(step.Error))
	}
	return ""
}

func changes(task *journal.TaskHistory) (steps []string) {
	for _, step := range task.Steps {
		if step.Result == journal.Changed {
			steps = append(steps, step.Name)
		}
	}
	return steps
}

func firstLine(text string) string {
	line, _, _ := strings.Cut(strings.TrimSpace(text), "\n")
	return line
}

// Close waits briefly for the last Events, and says if any was lost.
func (e *Events) Close() error {
	if err := e.outbox.close(time.Now().Add(eventGrace)); err != nil {
		return fmt.Errorf("events on Nodes (`notify: {events: false}` turns them off): %w", err)
	}
	return nil
}
