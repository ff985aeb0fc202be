package state

import "context"

// A Catalog is everything that orchestration files can name.
type Catalog struct {
	Kinds    []Kind
	Policies []PolicyKind
	Shell    Shell
}

// A Kind describes one kind of state, such as cmd.run.
//
// New returns a pointer to a struct that holds the defaults. The compiler fills its exported
// fields from the YAML, as document.Decode does, guided by these tags:
//
//	yaml:"name"    the key
//	doc:"..."      one sentence for the reference
//	arg:"a,b"      any of: required; short (a bare scalar or list fills this field);
//	               script (shell text, so an expression in it is refused);
//	               file (a path beside the YAML file; the field receives that file's content);
//	               host (the name of a host in the inventory, or a list of them)
//	enum:"a,b"     the allowed words
type Kind struct {
	Name   string
	Doc    string
	Scope  Scope
	Traits Traits
	New    func() State
}

// Scope says whether a kind needs a target.
type Scope int

// The scopes.
const (
	// Anywhere kinds run for each targeted host, or once without a target.
	Anywhere Scope = iota
	// Targeted kinds need a host.
	Targeted
)

// Traits tell the engine how to treat a kind.
type Traits uint

// The traits.
const (
	// Looks marks a kind that embeds Probe. `orchd plan` runs it in pre-checks and nowhere else.
	Looks Traits = 1 << iota
	// Health marks a probe whose pre-check `orchd resume` repeats before it starts another host.
	Health
	// Login marks a kind that runs commands on its host, which therefore must be up.
	Login
	// Prepares marks a kind that readies a host for disruption, such as a cordon or a drain.
	// It is not released once a later step has disrupted the host. A resumed run checks it
	// again before it disrupts the host further.
	Prepares
	// Disrupts marks a kind that may leave its host unfit for work if it, or a later step, fails.
	Disrupts
	// Restores marks a kind that ends what the Prepares kinds before it began.
	Restores
	// Halts marks a kind that takes the whole machine down, so orchd's own host must come last.
	Halts
)

// Has reports whether t includes trait.
func (t Traits) Has(trait Traits) bool { return t&trait != 0 }

// A Shell answers guards. It runs them on call.Host, or on the admin node where that is nil.
type Shell interface {
	// Succeeds reports whether the script exits with status 0. An error means that it could not be run.
	Succeeds(ctx context.Context, call *Call, script string, env map[string]string) (bool, error)
	Exists(ctx context.Context, call *Call, path string) (bool, error)
	// Lingering returns the way to kill the script that an attempt with call's Key started, or nil if none is running.
	Lingering(ctx context.Context, call *Call) (kill func(context.Context) error, err error)
}
