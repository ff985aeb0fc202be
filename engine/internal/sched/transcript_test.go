package sched

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"orchd/engine/journal"
	"orchd/engine/plan"
	"orchd/engine/state"
)

// A dialogue answers a machine's effects one by one, as a test tells it to.
type dialogue struct {
	t       *testing.T
	plan    *plan.Plan
	machine *Machine
	records []journal.Record
	pending []Effect
}

func begin(t *testing.T, states ...*plan.State) *dialogue {
	d := &dialogue{t: t, plan: planOf(states...)}
	d.machine = New(d.plan)
	d.machine.Start(nil)
	return d.collect()
}

func (d *dialogue) collect() *dialogue {
	out := d.machine.Take()
	d.records = append(d.records, out.Records...)
	d.pending = append(d.pending, out.Effects...)
	return d
}

func describe(effect Effect) string {
	switch e := effect.(type) {
	case Check:
		return e.label()
	case Apply:
		return "apply " + e.label()
	case Release:
		return "undo " + e.label()
	case Admit:
		return fmt.Sprintf("admit %d of %d", e.Free, len(e.Waiting))
	case Sleep:
		return "sleep " + e.For.String()
	}
	return "cancel"
}

func (d *dialogue) take(name string) Effect {
	d.t.Helper()
	i := slices.IndexFunc(d.pending, func(e Effect) bool { return describe(e) == name })
	if i < 0 {
		d.t.Fatalf("%q is not pending; pending: %s", name, d.describePending())
	}
	effect := d.pending[i]
	d.pending = slices.Delete(d.pending, i, i+1)
	return effect
}

func (d *dialogue) describePending() string {
	var names []string
	for _, effect := range d.pending {
		names = append(names, describe(effect))
	}
	return strings.Join(names, ", ")
}

func (d *dialogue) send(event Event) *dialogue {
	d.machine.Handle(event)
	return d.collect()
}

// answer ends one pending effect. A Check that does not fail finds work to do, unless it is a probe's.
func (d *dialogue) answer(name string, err error) *dialogue {
	d.t.Helper()
	switch e := d.take(name).(type) {
	case Check:
		d.send(Checked{ID: e.ID, Err: err, Verdict: state.Verdict{Satisfied: e.Step.Traits().Has(state.Looks)}})
	case Apply:
		d.send(Applied{ID: e.ID, Err: err, Outcome: state.Outcome{Changed: true}})
	case Release:
		d.send(Released{ID: e.ID, Err: err})
	case Sleep:
		d.send(e.Then)
	}
	return d
}

// do lets whole steps succeed.
func (d *dialogue) do(names string) *dialogue {
	d.t.Helper()
	for _, name := range strings.Fields(names) {
		d.answer(name, nil)
		if strings.Contains(d.describePending(), "apply "+name) {
			d.answer("apply "+name, nil)
		}
	}
	return d
}

var errBroken = errors.New("broken")

func (d *dialogue) fail(name string) *dialogue {
	d.t.Helper()
	return d.answer(name, nil).answer("apply "+name, errBroken)
}

func (d *dialogue) wants(pending string) *dialogue {
	d.t.Helper()
	if got := d.describePending(); got != pending {
		d.t.Fatalf("pending: got %q, want %q", got, pending)
	}
	return d
}

func (d *dialogue) ends(want journal.Result) *dialogue {
	d.t.Helper()
	if got := d.wants("").machine.Result(); got != want {
		d.t.Fatalf("result: got %q, want %q", got, want)
	}
	return d
}

// crash loses all but the journal.
func (d *dialogue) crash() *dialogue {
	d.t.Helper()
	machine, err := Restore(d.plan, d.records)
	if err != nil {
		d.t.Fatal(err)
	}
	d.machine, d.pending = machine, nil
	return d
}

func (d *dialogue) resume(choice Choice) *dialogue {
	d.t.Helper()
	if err := d.crash().machine.Resume(choice); err != nil {
		d.t.Fatal(err)
	}
	return d.collect()
}

func (d *dialogue) abort() *dialogue {
	d.crash().machine.Abort()
	return d.collect()
}
