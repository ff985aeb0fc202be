package compile

import (
	"slices"

	"orchd/engine/diag"
	"orchd/engine/document"
	"orchd/engine/state"
)

// A Lock is what a run takes to keep other runs out.
type Lock string

// The locks.
const (
	// LockCluster is the default: the state folder and the cluster's Lease.
	LockCluster Lock = ""
	// LockLocal is the state folder and a claim on each control plane, for work while the API is down.
	LockLocal Lock = "local"
	// LockNone takes nothing, so the run may not disrupt a node.
	LockNone Lock = "none"
)

type lockSetting struct {
	Lock string `yaml:"lock" enum:"cluster,local,none"`
}

func (p *parser) lockOf(root *document.Node) Lock {
	var setting lockSetting
	p.faults.Append(document.Decode(p.constant(pick(root, "lock"), "lock"), &setting))
	if setting.Lock == "cluster" {
		return LockCluster
	}
	return Lock(setting.Lock)
}

// checkLock refuses a kind that needs more of a lock than the file takes. What a script does is for its author to know.
func (p *parser) checkLock(kind *state.Kind, pos diag.Pos) {
	// A local run finds its hosts without the API, so it knows of no quarantine and no earlier cordon.
	if p.lock == LockLocal && kind.Traits.Has(state.Cordons|state.Drains) {
		p.faults.AddHint(pos, "leave out lock: local", "%s needs the cluster's lock", kind.Name)
	}
	if p.lock != LockNone || !kind.Traits.Has(state.Prepares|state.Restores|state.Disrupts|state.Halts|state.Updates|state.TracksMigrations) {
		return
	}
	if !slices.ContainsFunc(document.Fields(kind.New()), func(f document.Field) bool { return f.Script }) {
		p.faults.AddHint(pos, "leave out lock: none", "%s may disrupt a node, so it needs a lock", kind.Name)
	}
}
