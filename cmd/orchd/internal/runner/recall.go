package runner

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"orchd/engine/journal"
	"orchd/engine/state"
	"orchd/modules/kube"
)

// recallFromCluster reads what the cluster remembers of the run, since a journal may have lost its end, as
// in a state folder from a backup. It returns the hosts that are through, and notes the reboots of those that are not.
func (e *execution) recallFromCluster(ctx context.Context) (updated map[string]bool) {
	if e.locks.lease == nil || !planHas(e.plan, state.Halts) {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, lookTimeout)
	defer cancel()
	listed, err := e.kube.Nodes(ctx)
	if err != nil {
		e.warn(fmt.Sprintf("going by the journal alone, since the Nodes cannot be read: %v", err))
		return nil
	}
	nodes := map[string]kube.Node{}
	for _, node := range listed {
		nodes[node.Name] = node
	}
	ledger := sync.OnceValues(func() (kube.Ledger, error) { return e.kube.Ledger(ctx) })
	sinceStart := func(t time.Time) bool { return !t.Before(e.run.Started.Truncate(time.Millisecond)) }
	halted := e.haltsOnRecord()

	updated, e.run.LostReboots = map[string]bool{}, new(sync.Map)
	for _, h := range e.run.HostsWith(state.Halts) {
		node, isNode := nodes[h.Name]
		if hold := node.Hold; hold != nil {
			if hold.Run == e.run.ID && hold.BootID != "" && sinceStart(hold.RebootedAt) && !halted[h.Name] {
				e.run.LostReboots.Store(h.Name, hold.BootID)
			}
			continue
		}
		record, bootID := node.Record(), node.BootID
		if !isNode {
			entries, _ := ledger() // what cannot be read records nothing
			if record, _ = entries.Record(h.Name); sinceStart(record.Updated) {
				bootID, _ = e.site.SSH(h).BootID(ctx)
			}
		}
		// The time alone might be that of an earlier run, from a machine whose clock is ahead.
		if before := h.Facts["boot_id"]; sinceStart(record.Updated) && before != "" && bootID != "" && bootID != before {
			updated[h.Name] = true
		}
	}
	return updated
}

// haltsOnRecord names the hosts on which, by the journal, a step that takes them down has ended.
// One that has only begun keeps the boot ID in its memo, and is not checked again.
func (e *execution) haltsOnRecord() map[string]bool {
	halted := map[string]bool{}
	for s, task := range e.plan.Tasks {
		if task.Host == nil {
			continue
		}
		if past := e.stored.history.Task(s.Name, task.Host.Name); past != nil {
			halted[task.Host.Name] = halted[task.Host.Name] || slices.ContainsFunc(past.Steps, func(step *journal.StepHistory) bool {
				return step.Result != "" && step.Step <= len(task.Steps) && task.Steps[step.Step-1].Traits().Has(state.Halts)
			})
		}
	}
	return halted
}
