package sched

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"orchd/engine/journal"
	"orchd/engine/plan"
	"orchd/engine/state"
)

// A world drives the real machine and journal against simulated hosts and a simulated disk.
// It judges the run only by what reaches the hosts and the disk.
type world struct {
	plan *plan.Plan
	rand *rand.Rand
	disk disk

	machine *Machine
	writer  *journal.Writer
	pending []Effect

	// faults is how many more answers may be failures; faultOdds is one in how many is.
	faults, faultOdds int
	// boundary counts the points at which a crash could happen; crashes holds those where one does.
	boundary int
	crashes  []crash

	site *site
	// generation is that of this process's lock, and changes counts what it has set out to change.
	generation, changes int
	freeze              freeze
	// refusals holds the answers to the changes that did not take place.
	refusals []Event

	cordoned map[TaskID]bool
	// reported says that the last word on a task was that it is held.
	reported map[TaskID]bool
	// out holds the tasks that have begun to act on their host and have not been seen to finish.
	out      map[TaskID]bool
	rebooted map[TaskID]bool
	// cleared holds the states whose requisites were seen on the disk, which only grows until the next crash.
	cleared map[int]bool
	// watched is the number of the last record that the world has seen.
	watched int
}

// A crash happens at a boundary, and keeps a share of what was written but not synced.
type crash struct {
	at   int
	keep float64
}

type disk struct {
	data   []byte
	synced int
}

func (d *disk) Write(p []byte) (int, error) { d.data = append(d.data, p...); return len(p), nil }
func (d *disk) Sync() error                 { d.synced = len(d.data); return nil }
func (d *disk) Close() error                { return nil }

type violation struct{ error }

func violate(format string, args ...any) { panic(violation{fmt.Errorf(format, args...)}) }

var errCrash = errors.New("crash")

func newWorld(p *plan.Plan, seed uint64) *world {
	return &world{
		plan: p, rand: rand.New(rand.NewPCG(seed, 1)), faultOdds: 6, site: newSite(allSafeguards),
		cordoned: map[TaskID]bool{}, reported: map[TaskID]bool{}, out: map[TaskID]bool{}, rebooted: map[TaskID]bool{},
	}
}

// live runs and resumes, as a patient operator would, until the run has succeeded.
func (w *world) live() (err error) {
	defer func() {
		switch v := recover().(type) {
		case nil:
		case violation:
			err = v.error
		default:
			panic(v)
		}
	}()
	for range w.faults + len(w.crashes) + 1 {
		result, err := w.session()
		if err != nil {
			continue
		}
		w.checkCordons()
		if result == journal.OK || result == journal.Partial {
			return nil
		}
	}
	return errors.New("the run does not end although the faults have stopped")
}

// session is the life of one process.
func (w *world) session() (journal.Result, error) {
	records, size, err := journal.Parse(w.disk.data)
	if err != nil {
		violate("%v", err)
	}
	w.disk.data, w.disk.synced = w.disk.data[:size], min(size, w.disk.synced)
	w.writer, w.pending, w.cleared = journal.NewWriter(&w.disk, len(records)), nil, map[int]bool{}
	if w.machine, err = Restore(w.plan, records); err != nil {
		violate("%v", err)
	}
	w.generation = w.site.lock()
	w.watched = min(w.watched, len(records))
	w.watchRecords(records[w.watched:])
	if len(records) == 0 {
		w.machine.Start(nil)
	} else if err := w.machine.Resume(Retry); err != nil {
		violate("%v", err)
	}
	for range 100_000 {
		if err := w.flush(); err != nil {
			return "", err
		}
		if result := w.machine.Result(); result != "" {
			return result, w.writer.Sync()
		}
		if refusals := w.refusals; len(refusals) > 0 {
			w.refusals = nil
			for _, refusal := range refusals {
				w.machine.Handle(refusal)
			}
			continue
		}
		if len(w.pending) == 0 {
			violate("the run does not end: nothing is under way")
		}
		for n := 1 + w.rand.IntN(2); n > 0 && len(w.pending) > 0; n-- {
			w.answerOne()
		}
	}
	violate("the run does not end")
	return "", nil
}

// flush does what the driver does, with a chance to crash between any two of its acts.
func (w *world) flush() error {
	out := w.machine.Take()
	if w.crashed() {
		return errCrash
	}
	if err := w.writer.Append(time.Time{}, out.Records); err != nil {
		violate("%v", err)
	}
	if w.crashed() {
		return errCrash
	}
	if out.Durable {
		_ = w.writer.Sync()
	}
	w.watchRecords(out.Records)
	for _, effect := range out.Effects {
		if w.crashed() {
			return errCrash
		}
		if w.launch(effect); w.site.stop && len(w.refusals) > 0 {
			return errOvertaken
		}
	}
	return nil
}

func (w *world) crashed() bool {
	w.boundary++
	i := slices.IndexFunc(w.crashes, func(c crash) bool { return c.at == w.boundary })
	if i >= 0 {
		w.disk.data = w.disk.data[:w.disk.synced+int(w.crashes[i].keep*float64(len(w.disk.data)-w.disk.synced))]
	}
	return i >= 0
}

// launch gives an effect its consequence at once, so that a later crash loses only the answer.
func (w *world) launch(effect Effect) {
	switch e := effect.(type) {
	case Cancel:
		return
	case Check:
		w.checkRequisites(e.Work)
	case Apply:
		w.checkIntent(e.Work, journal.StepApplying)
		if !w.permitted(e.Work, "apply") {
			w.refusals = append(w.refusals, Applied{ID: e.ID, Err: errRefused})
			return
		}
		w.checkBatch(e.Work)
		if e.Step.Name == "reboot" {
			w.checkReboot(e)
		}
		w.cordoned[e.ID] = e.Step.Name == "cordon" || w.cordoned[e.ID] && e.Step.Name != "uncordon"
	case Release:
		w.checkIntent(e.Work, journal.StepReleasing)
		if !w.permitted(e.Work, "release") {
			w.refusals = append(w.refusals, Released{ID: e.ID, Err: errRefused})
			return
		}
		w.cordoned[e.ID] = false
	}
	w.pending = append(w.pending, effect)
}

func (w *world) fault() bool {
	if w.faults == 0 || w.rand.IntN(w.faultOdds) > 0 {
		return false
	}
	w.faults--
	return true
}

func (w *world) maybeError(kinds ...error) error {
	if !w.fault() {
		return nil
	}
	return kinds[w.rand.IntN(len(kinds))]
}

func (w *world) answerOne() {
	if w.rand.IntN(8) == 0 && w.fault() {
		w.machine.Handle(Interrupt{})
	}
	i := w.rand.IntN(len(w.pending))
	effect := w.pending[i]
	w.pending = slices.Delete(w.pending, i, i+1)
	switch e := effect.(type) {
	case Check:
		w.machine.Handle(Checked{ID: e.ID, Err: w.maybeError(errBroken), Verdict: state.Verdict{Satisfied: e.Step.Traits().Has(state.Looks)}})
	case Apply:
		w.machine.Handle(w.applied(e))
	case Release:
		err := w.maybeError(errBroken)
		w.cordoned[e.ID] = err != nil
		w.machine.Handle(Released{ID: e.ID, Err: err})
	case Admit:
		w.machine.Handle(w.ruled(e))
	case Sleep:
		w.machine.Handle(e.Then)
	}
}

func (w *world) applied(e Apply) Event {
	err := w.maybeError(errBroken, state.Permanent(errBroken))
	if e.Step.Traits().Has(state.Disrupts) && err == nil {
		err = w.maybeError(state.ErrRefused, state.ErrOutcomeUnknown, state.ErrUnsettled)
	}
	if errors.Is(err, state.ErrRefused) && !e.Repeat && e.Step.Name == "reboot" {
		delete(w.rebooted, e.ID)
	}
	return Applied{ID: e.ID, Err: err, Outcome: state.Outcome{Changed: true}}
}

func (w *world) ruled(e Admit) Event {
	if w.fault() {
		return Ruled{State: e.State, Ruling: state.Ruling{Wait: "not now"}}
	}
	if w.fault() {
		return Ruled{State: e.State, Ruling: state.Ruling{LeaveOut: []state.Exclusion{{Host: e.Waiting[0].Name}}}}
	}
	// A policy may name more hosts than there are slots.
	hosts := slices.Clone(e.Waiting)
	w.rand.Shuffle(len(hosts), func(i, j int) { hosts[i], hosts[j] = hosts[j], hosts[i] })
	return Ruled{State: e.State, Ruling: state.Ruling{Start: hosts}}
}
