package engine

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"orchd/engine/internal/sched"
	"orchd/engine/journal"
	"orchd/engine/plan"
	"orchd/engine/state"
)

type applyFunc func(*state.Call) error

func (applyFunc) Check(context.Context, *state.Call) (state.Verdict, error) {
	return state.Verdict{}, nil
}

func (f applyFunc) Apply(_ context.Context, call *state.Call) (state.Outcome, error) {
	return state.Outcome{Changed: true}, f(call)
}

func rollingDriver(t *testing.T, apply applyFunc) *Driver {
	step := &plan.Step{Name: "work", Kind: &state.Kind{Traits: state.Disrupts}, State: apply, Retry: plan.Retry{Attempts: 1}}
	partition := &plan.Partition{Batch: 1}
	for _, name := range []string{"a", "b", "c"} {
		partition.Tasks = append(partition.Tasks, &plan.Task{Host: &state.Host{Name: name}, Steps: []*plan.Step{step}})
	}
	return &Driver{
		Plan:    &plan.Plan{States: []*plan.State{{Name: "roll", Targeted: true, Partitions: []*plan.Partition{partition}}}},
		Run:     &state.Run{ID: "run"},
		Journal: filepath.Join(t.TempDir(), "journal.jsonl"),
	}
}

// A fillingFile takes writes until it is full, and then half of one.
type fillingFile struct {
	*os.File
	full bool
	// synced is what a power loss would leave.
	written, synced string
}

func (f *fillingFile) Write(p []byte) (int, error) {
	if f.full {
		n, _ := f.File.Write(p[:len(p)/8])
		return n, syscall.ENOSPC
	}
	f.written += string(p)
	return f.File.Write(p)
}

func (f *fillingFile) Sync() error {
	f.synced = f.written
	return nil
}

func TestFullDiskStopsNewWorkAndResumeGoesOn(t *testing.T) {
	var (
		file    fillingFile
		applied []string
		err     error
	)
	d := rollingDriver(t, func(call *state.Call) error {
		if !call.Repeat {
			applied = append(applied, call.Host.Name)
		}
		if !file.full && !strings.Contains(file.synced, `"event":"step.applying","state":"roll","host":"a"`) {
			t.Error("the intent was not on disk")
		}
		file.full = true
		return nil
	})
	if file.File, err = os.Create(d.Journal); err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	l := newLoop(d, sched.New(d.Plan), journal.NewWriter(&file, 0))
	l.machine.Start(nil)
	if _, err := l.run(t.Context()); !errors.Is(err, syscall.ENOSPC) || !slices.Equal(applied, []string{"a"}) {
		t.Fatalf("applied %q, then %v", applied, err)
	}
	if result, err := d.Resume(t.Context(), Undecided); result != journal.OK || err != nil || !slices.Equal(applied, []string{"a", "b", "c"}) {
		t.Errorf("applied %q, then %q, %v", applied, result, err)
	}
}

func TestNothingDisruptiveStartsWithoutTheLock(t *testing.T) {
	var applied []string
	d := rollingDriver(t, func(call *state.Call) error {
		applied = append(applied, call.Host.Name)
		return nil
	})
	d.Fence = func(context.Context, state.Reporter) error {
		if len(applied) > 0 {
			return errors.New("lost")
		}
		return nil
	}
	if result, err := d.Start(t.Context(), nil); result != journal.Failed || err != nil || !slices.Equal(applied, []string{"a"}) {
		t.Errorf("applied %q, then %q, %v", applied, result, err)
	}
}

func TestPanicOfAKindIsItsFailure(t *testing.T) {
	d := rollingDriver(t, func(*state.Call) error { panic("the secret word") })
	d.Mask = func(text string) string { return strings.ReplaceAll(text, "secret", "***") }
	if result, err := d.Start(t.Context(), nil); result != journal.Failed || err != nil {
		t.Fatalf("got %q, %v", result, err)
	}
	records, _ := journal.Read(d.Journal)
	if got := journal.Fold(records).Task("roll", "a").Failures()[0].Error; !strings.HasPrefix(got, "internal error: the *** word") {
		t.Errorf("got %q", got)
	}
}
