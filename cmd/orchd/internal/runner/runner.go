// Package runner plans, runs, resumes and aborts orchestrations, with their locks, stored runs and notifiers.
// It knows no terminal: a front end shows what it returns, and answers its questions.
package runner

import (
	"context"
	"time"

	"github.com/rs/zerolog"

	"orchd/cmd/orchd/internal/view"
	"orchd/engine/journal"
)

// A Runner holds options only. Each call makes its own config, clients and masker, so calls may overlap.
// What a call returns or logs is masked, and its error is an *Error.
type Runner struct {
	// ConfigFile, Kubeconfig and KubeContext are empty for their defaults.
	ConfigFile, Kubeconfig, KubeContext string
	// Log must be safe for concurrent use. The zero value logs nothing.
	Log zerolog.Logger
	// AskSecret asks for a passphrase or a password. It is nil where nobody can answer.
	AskSecret func(ctx context.Context, question string) (string, error)
}

// A Selection narrows the hosts that a call is about.
type Selection struct {
	Groups []string
	Limit  string
}

// A Request asks for one orchestration.
type Request struct {
	// Orchestration is a path, or the name of a built-in one.
	Orchestration string
	// Args are of the form name=value.
	Args []string
	Selection
	// Via is a control plane from which the others are learnt. It is only for `lock: local`.
	Via string
	// Approved is a Proposal's hash. Run compiles again under the lock, and refuses any other plan.
	Approved string
	// Yes approves whatever the plan turns out to be, unless Approved is set.
	Yes bool
	// Begun names the runs that earlier calls began for the same request. No host that one of them finished is disrupted again.
	Begun []string
}

// A Proposal is a plan as people read it.
type Proposal struct {
	Outline *view.Outline
	// Hash stands for the plan's hosts and steps.
	Hash string
	// Question is the orchestration's own, if it insists on an answer.
	Question string
	// Emergency says that the run may start while another is unfinished, and Lockless that it may while another is live.
	Emergency, Lockless bool
	// Destroys names the hosts that the plan removes, wipes or rebuilds.
	Destroys []string
	// Mask hides the plan's secrets in what the front end adds.
	Mask func(string) string
}

// An Outcome is how Run, Resume or Abort ended. It holds what is known also where they return an error.
type Outcome struct {
	// Run is empty if there was none.
	Run string
	// Result is empty unless the call recorded the run's end.
	Result journal.Result
	// Note says why there was nothing to do.
	Note string
}

// A Frontend is the way to whoever asked for a run.
type Frontend interface {
	// Attended reports whether somebody is there to read an error and to answer Approve.
	Attended() bool
	// Approve asks whether the plan may run. Nothing is locked meanwhile.
	Approve(context.Context, *Proposal) bool
	// Follow is called when work on a run begins. The run's Plan is nil in an abort that could not compile it.
	Follow(view.LiveRun) Display
	// Summarize is called when the run has ended, before the notifiers are waited for.
	Summarize(Summary)
}

// A Keeper is a Frontend that queues its requests. It tries again after a Busy error, so no notifier hears of that.
type Keeper interface {
	// Begin is called just before a new run is stored. Its error ends the call, with nothing changed.
	Begin(run string) error
	// Wait says that the call holds no lock until then.
	Wait(until time.Time)
}

// A Display shows a run while it is live. Each record is in the history before the display sees it.
// A slow display holds up no work.
type Display interface {
	Record(journal.Record)
	Tick(now time.Time)
	Close()
}

// A Summary is the end of a run. The command lines in its Ending are the front end's to fill in.
type Summary struct {
	view.Ending
	// ConfigFile is the config that a later command must name to find the run, if any.
	ConfigFile string
	// Began says that this call started the run.
	Began bool
	// Mask hides the run's secrets in what the front end adds.
	Mask func(string) string
}

// call gives do a workspace of its own, and masks its error.
func call[T any](ctx context.Context, r *Runner, do func(*workspace) (T, error)) (result T, err error) {
	w := &workspace{Runner: *r}
	defer w.close()
	if err = w.loadConfig(); err == nil {
		result, err = do(w)
	}
	return result, w.publicError(ctx, err)
}

// work is call for what starts or takes up a run.
func (r *Runner) work(ctx context.Context, front Frontend, do func(*workspace) error) (Outcome, error) {
	return call(ctx, r, func(w *workspace) (Outcome, error) {
		w.front, w.notifiers = front, &notifiers{}
		err := do(w)
		w.closeNotifiers(w.publicError(ctx, err))
		w.closeTakenBack(ctx)
		return w.outcome, err
	})
}
