// Package state is the contract between the engine and the kinds of state that it runs.
package state

import (
	"context"
	"errors"
)

// A State is one step with its arguments filled in. One value may serve many hosts at once,
// so its methods must not modify it.
type State interface {
	// Check looks and never changes anything. `orchd plan` calls nothing else.
	Check(ctx context.Context, call *Call) (Verdict, error)

	// Apply makes the change. It runs only after Check's memo is on disk, and gets that memo.
	// After a failed attempt or a crash it is called again with the same memo and no new Check,
	// and must then finish the change, not repeat it.
	Apply(ctx context.Context, call *Call) (Outcome, error)
}

// A Releaser is a State that can take back what Apply did, or may have done.
// Release is called with the memo when the host's steps fail or are aborted, and must be idempotent.
type Releaser interface {
	Release(ctx context.Context, call *Call) error
}

// An Anticipator is a State with work that can be done before its host's turn, while others have theirs.
// That work is not on record and may never happen, so the step must do without it, and report its failure itself.
// It must leave the host in service, and end by itself: the host's turn waits for it.
type Anticipator interface {
	Anticipate(ctx context.Context, call *Call)
}

// A Validator is a State or Policy with rules that its field types cannot express.
// The compiler calls Validate, so it must not do I/O.
type Validator interface {
	Validate() error
}

// An Environer is a State whose environment its guards share.
type Environer interface {
	Environ() map[string]string
}

// A Memo is what Check saw that Apply and Release need to know even after a crash, such as
// the boot ID before a reboot. It is journaled as it is, so it must hold no secret.
type Memo map[string]string

// A Verdict is the answer of Check.
type Verdict struct {
	// Satisfied means that there is nothing to apply.
	Satisfied bool
	// Note says in a few words what was found, or what Apply would do.
	Note string
	Memo Memo
}

// An Outcome is the answer of Apply. Its Output is kept even when Apply returns an error.
type Outcome struct {
	Changed bool
	Note    string
	Output  string
}

// ErrOutcomeUnknown in an error of Apply says that nobody can tell whether the change
// was made. The engine asks the step's guards or the operator, and never retries by itself.
var ErrOutcomeUnknown = errors.New("the outcome is unknown")

// ErrUnsettled in an error of Apply says that the change may still be under way, as a script on a
// host that was cut off. The engine never retries; a resume takes the attempt up again, with the same Key.
var ErrUnsettled = errors.New("the step may still be running")

// ErrRefused in an error of Apply says that this call stopped before it changed
// anything, as when a last safety check fails. The host then does not count as disrupted.
var ErrRefused = errors.New("refused")

// ErrUnfit in the error of a step after the uncordon says that the step has found its host at fault,
// and has cordoned it again. The host counts as held, and a resume proves it and puts it back afresh.
var ErrUnfit = errors.New("the node is cordoned again")

// ErrPermanent matches the errors made by Permanent.
var ErrPermanent = errors.New("permanent failure")

// Permanent marks err as one that no retry can mend. Its text stays the same.
func Permanent(err error) error { return permanent{err} }

type permanent struct{ error }

func (p permanent) Unwrap() []error { return []error{p.error, ErrPermanent} }

// Probe is embedded by a State that only looks: its Check waits for what it wants,
// and returns either a satisfied verdict or an error.
type Probe struct{}

// Apply has nothing to do.
func (Probe) Apply(context.Context, *Call) (Outcome, error) { return Outcome{}, nil }
