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
	// Guard, if set, stands in for a step's Apply, and calls it when that is safe.
	Guard func(ctx context.Context, step State, call *Call) (Outcome, error)
	// SpecArguments maps each key of a host's spec that the kind applies to the argument that takes it.
	SpecArguments map[string]string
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

// Apply calls the Apply of one of the kind's steps, through the Guard if there is one.
func (k *Kind) Apply(ctx context.Context, step State, call *Call) (Outcome, error) {
	if k == nil || k.Guard == nil {
		return step.Apply(ctx, call)
	}
	return k.Guard(ctx, step, call)
}

// A Shell answers guards. It runs them on call.Host, or on the admin node where that is nil.
type Shell interface {
	// Succeeds reports whether the script exits with status 0. An error means that it could not be run.
	Succeeds(ctx context.Context, call *Call, script string, env map[string]string) (bool, error)
	Exists(ctx context.Context, call *Call, path string) (bool, error)
	// Lingering returns the way to kill the script that an attempt with call's Key started, or nil if none is running.
	Lingering(ctx context.Context, call *Call) (kill func(context.Context) error, err error)
}
