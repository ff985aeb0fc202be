// Package compile turns an orchestration file, its parameters, the pillar and the inventory into a plan.
//
// Load checks all that needs no config, Bind checks the parameters, and Compile evaluates every
// expression for every host. Their errors are a diag.List.
package compile

import (
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"orchd/engine/diag"
	"orchd/engine/document"
	"orchd/engine/internal/expr"
	"orchd/engine/state"
)

// An Orchestration is a checked file, with its includes and hooks in place.
// It is not safe for concurrent use.
type Orchestration struct {
	files *fileSet
	main  string
	hooks map[string]*document.Node
	// hooksUsed holds the name of every hook that the file and its includes have a place for.
	hooksUsed map[string]bool

	expressions expr.Parser

	// root is the main file, laid over those that it extends.
	root *document.Node
	*header
	description string
	emergency   bool
	lock        Lock
	discover    *form
	// These are nil where the file does not set them.
	maxDown, confirm *expr.Template
	// states has the pre-checks first, and each state after its requisites.
	states []*stateSpec
}

// Load reads and checks an orchestration. name is a path, or else a file of builtin, given as
// update, update.yaml or orch/update.yaml. hooks are those of the config.
func Load(name string, builtin fs.FS, hooks map[string]*document.Node, catalog *state.Catalog) (*Orchestration, error) {
	files := &fileSet{files: map[string][]byte{}, builtin: builtin}
	main, faults := files.findOrchestration(name, diag.Pos{})
	if faults != nil {
		return nil, faults.Err()
	}
	return load(files, main, hooks, catalog)
}

// Reload is Load for stored sources. Neither it nor what it returns reads anything else.
func Reload(sources Sources, catalog *state.Catalog) (*Orchestration, error) {
	return load(&fileSet{files: sources.Files, sealed: true}, sources.Main, sources.Hooks, catalog)
}

func load(files *fileSet, main string, hooks map[string]*document.Node, catalog *state.Catalog) (*Orchestration, error) {
	o := &Orchestration{files: files, main: main, hooks: hooks, hooksUsed: map[string]bool{}}
	p := &parser{Orchestration: o, catalog: catalog, documents: map[string]*document.Node{}, blocksUsed: map[*document.Node]bool{}}
	p.mainFile()
	if err := p.faults.Err(); err != nil {
		return nil, err
	}
	return o, nil
}

// Name is the file's name without folder or extension.
func (o *Orchestration) Name() string {
	base := filepath.Base(strings.TrimPrefix(o.main, builtinPrefix))
	return strings.TrimSuffix(base, filepath.Ext(base))
}

// Description is the file's own.
func (o *Orchestration) Description() string { return o.description }

// Params lists the parameters in the file's order.
func (o *Orchestration) Params() []Param {
	params := make([]Param, len(o.params))
	for i, declared := range o.params {
		params[i] = declared.Param
	}
	return params
}

// Flat returns the orchestration as one file that extends nothing.
func (o *Orchestration) Flat() *document.Node {
	flat := pick(o.root, fileKeys...)
	slices.SortStableFunc(flat.Entries, func(a, b document.Entry) int { return slices.Index(fileKeys, a.Key) - slices.Index(fileKeys, b.Key) })
	return flat
}

// Hooks lists, sorted, the hooks that the orchestration has a place for.
func (o *Orchestration) Hooks() []string { return slices.Sorted(maps.Keys(o.hooksUsed)) }

// Admits reports whether any state names the policy.
func (o *Orchestration) Admits(policy string) bool {
	var admits func(s *stateSpec) bool
	admits = func(s *stateSpec) bool {
		return slices.ContainsFunc(s.admit, func(p policySpec) bool { return p.kind.Name == policy }) || slices.ContainsFunc(s.inner, admits)
	}
	return slices.ContainsFunc(o.states, admits)
}

// Sources returns what has been read so far. Compile may read more: the files that arguments
// name through an expression.
func (o *Orchestration) Sources() Sources {
	return Sources{Main: o.main, Files: maps.Clone(o.files.files), Hooks: o.hooks}
}
