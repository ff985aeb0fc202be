package sched

import (
	"bytes"
	"fmt"
	"slices"

	"orchd/engine/journal"
	"orchd/engine/plan"
)

func (w *world) watchRecords(records []journal.Record) {
	for _, r := range records {
		if w.watched = r.Seq; r.Event == journal.HostFinished {
			id := w.machine.byName[r.State].byHost[r.Host].id
			w.reported[id], w.out[id] = r.Held, r.Held
		}
	}
}

// checkIntent holds the rule that no effect starts before its intent is on disk.
func (w *world) checkIntent(work Work, event journal.Event) {
	host := ""
	if work.Where.Host != "" {
		host = fmt.Sprintf(`"host":%q,`, work.Where.Host)
	}
	intent := fmt.Appendf(nil, `"event":%q,"state":%q,%s"step":%d,"name":%q,"attempt":%d`,
		event, work.Where.State, host, work.Where.Step, work.Where.Name, work.Where.Attempt)
	if bytes.LastIndex(w.disk.data[:w.disk.synced], intent) < 0 {
		violate("%s starts without durable intent", work.label())
	}
}

// checkRequisites holds the rule that nothing starts before what it requires has succeeded.
func (w *world) checkRequisites(work Work) {
	if w.cleared[work.ID.State] {
		return
	}
	w.cleared[work.ID.State] = true
	s := w.plan.States[work.ID.State]
	finished := func(i int, results ...journal.Result) bool {
		return slices.ContainsFunc(results, func(result journal.Result) bool {
			return bytes.Contains(w.disk.data, fmt.Appendf(nil, `"event":"state.finished","state":%q,"result":%q`, w.plan.States[i].Name, result))
		})
	}
	for _, i := range slices.Concat(s.Require, s.OnChanges) {
		if !finished(i, journal.OK, journal.Changed, journal.Skipped) && (!w.plan.States[i].Optional || !finished(i, journal.Failed)) {
			violate("%s starts before its requisite %s", work.label(), w.plan.States[i].Name)
		}
	}
	for _, i := range slices.Concat(s.After, s.OnFail) {
		if !finished(i, journal.OK, journal.Changed, journal.Skipped, journal.Failed, journal.Stopped) {
			violate("%s starts before its requisite %s", work.label(), w.plan.States[i].Name)
		}
	}
}

// checkBatch holds the batch limit, across restarts and counting failed hosts that stay out of service.
func (w *world) checkBatch(work Work) {
	w.out[work.ID] = true
	out := 0
	for id, isOut := range w.out {
		if isOut && id.State == work.ID.State {
			out++
		}
	}
	widest := 0
	for _, p := range w.plan.States[work.ID.State].Partitions {
		widest = max(widest, p.Batch)
	}
	if out > widest {
		violate("%s makes %d hosts in a batch of %d", work.label(), out, widest)
	}
}

// checkCordons holds the rule that a run that has ended has released or reported every cordon.
func (w *world) checkCordons() {
	for id, cordoned := range w.cordoned {
		if cordoned && !w.reported[id] {
			violate("the cordon of task %v is neither released nor reported", id)
		}
	}
}

// checkReboot holds the rule that a host reboots once, and cordoned. A repeat looks at the boot ID first.
func (w *world) checkReboot(e Apply) {
	if w.rebooted[e.ID] && !e.Repeat {
		violate("%s happens twice", e.label())
	}
	if slices.ContainsFunc(e.Task.Steps, func(s *plan.Step) bool { return s.Name == "cordon" }) && !w.cordoned[e.ID] {
		violate("%s happens without its cordon", e.label())
	}
	w.rebooted[e.ID] = true
}
