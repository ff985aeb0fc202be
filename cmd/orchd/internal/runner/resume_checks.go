package runner

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"orchd/engine/compile"
	"orchd/engine/document"
	"orchd/engine/state"
)

// newerRun names a run that has overtaken this one, and may have done its work.
// It sees those of other machines only once the cluster is locked.
func (e *execution) newerRun() string {
	if e.locks.mode == compile.LockNone {
		return ""
	}
	for newest := range e.lockingRuns {
		if newest.ID > e.stored.ID {
			return newest.ID
		}
		break
	}
	for last := range strings.FieldsSeq(e.locks.lastChange()) {
		if last != e.stored.ID && !slices.Contains(strings.Fields(e.inputs.After), last) {
			return last
		}
	}
	return ""
}

func (e *execution) checkNotOvertaken() error {
	if newer := e.newerRun(); newer != "" {
		return fmt.Errorf("run %s cannot be resumed, because run %s has started since; close it with `orchd abort %[1]s`", e.stored.ID, newer)
	}
	return nil
}

// checkNoneQuarantined refuses to resume a run that has work left on a Node which the operator has since taken from it.
func (e *execution) checkNoneQuarantined(ctx context.Context) error {
	if e.kube == nil || e.locks.mode == compile.LockNone || e.stored.isRescue() {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, lookTimeout)
	defer cancel()
	nodes, err := e.kube.Nodes(ctx)
	if err != nil { // The run may have stopped the only API server, and must be able to bring it back.
		e.warn(fmt.Sprintf("cannot tell whether a Node has been quarantined since the run began: %v", err))
	}
	for _, node := range nodes {
		if node.Quarantined && e.hasWorkLeftOn(node.Name) {
			return withKind(Refused, fmt.Errorf("run %s cannot be resumed, because it would take %s back out of quarantine; "+
				"close it with `orchd abort %[1]s`, and start a new run", e.stored.ID, node.Name))
		}
	}
	return nil
}

// hasWorkLeftOn does not count a host that was out of service from the start, such as a quarantined one that is being removed.
func (e *execution) hasWorkLeftOn(host string) bool {
	history := e.stored.history
	if slices.ContainsFunc(history.LeftOut, func(x state.Exclusion) bool { return x.Host == host }) {
		return false
	}
	for s, task := range e.plan.Tasks {
		if s.Precheck || task.Host == nil || task.Host.Name != host || task.Host.Down != "" && !task.Host.Unfinished {
			continue
		}
		if past := history.Task(s.Name, host); past == nil || !past.Result.Succeeded() {
			return true
		}
	}
	return false
}

// warnOfEdits names the files that no longer are as the run stored them.
func (e *execution) warnOfEdits(sources compile.Sources) {
	for _, name := range slices.Sorted(maps.Keys(sources.Files)) {
		if !strings.HasPrefix(name, BuiltinPrefix) && edited(name, sources.Files[name]) {
			e.warnings = append(e.warnings, fmt.Sprintf("%s has changed since the run began, and the edit is not used; "+
				"to use it, `orchd abort %s` and run again", name, e.stored.ID))
		}
	}
}

func edited(name string, stored []byte) bool {
	if info, err := os.Stat(name); err != nil || !info.Mode().IsRegular() {
		return false
	}
	// An orchestration is stored as text, and a file that an argument names byte for byte.
	for _, read := range []func(string) ([]byte, error){document.ReadFile, os.ReadFile} {
		if now, err := read(name); err != nil || bytes.Equal(now, stored) {
			return false
		}
	}
	return true
}
