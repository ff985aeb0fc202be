package compile

import (
	"slices"

	"orchd/engine/diag"
	"orchd/engine/document"
	"orchd/engine/internal/expr"
)

var fileKeys = []string{
	"description", keyExtends, keyFinal, "params", "let", "discover", "emergency", "lock", "max_down", "confirm", keyBlocks, "states", keySteps,
}

// A header is what a file declares for its expressions.
type header struct {
	params []*param
	lets   []expr.Variable
	names  expr.Names
	blocks *document.Node
}

// site returns the place of steps that stand directly in the file.
func (h *header) site() site { return site{names: h.names, blocks: h.blocks, ids: stepIDs{}} }

func (h *header) paramNames() []string {
	names := make([]string, len(h.params))
	for i, declared := range h.params {
		names[i] = declared.Name
	}
	return names
}

func (p *parser) mainFile() {
	root := p.file(p.main)
	if root == nil {
		return
	}
	states := root.Get("states")
	p.root, p.header = root, p.declarations(root)
	p.names.Host = true
	p.variables(root, p.header)
	p.names.Host = false

	p.setting(root, "description", &p.description)
	p.setting(root, "emergency", &p.emergency)
	p.lock = p.lockOf(root)
	p.discover = p.form(root.Get("discover"), expr.Names{Params: p.names.Params, OnlyParams: true}, new(discovery))
	p.confirm = p.template(root.Get("confirm"), p.names)
	if p.confirm != nil {
		p.faults.Append(document.Decode(p.confirm.Skeleton, new(string)))
	}
	if p.maxDown = p.template(root.Get("max_down"), p.names); p.maxDown != nil {
		p.faults.Append(document.Decode(p.maxDown.Skeleton, new(downLimit)))
	}

	var specs []*stateSpec
	for _, entry := range p.entries(states, "states") {
		specs = append(specs, p.state(entry))
	}
	p.states = p.order(specs)
	if steps := root.Get(keySteps); steps != nil {
		at := p.site()
		at.names.Host = true
		p.expandSteps(expansion{name: p.main, pos: steps.Pos}, steps, at)
	} else if states.IsNull() || states.Type == document.Map && len(specs) == 0 {
		hint := ""
		if root.Get(keyBlocks) != nil {
			hint = "blocks need states that use them, such as those of `extends: roll`"
		}
		p.faults.AddHint(diag.Pos{File: p.main}, hint, "the file has no states")
	}
	// What a fault has cut short may have been the one use.
	if len(p.faults) == 0 {
		p.checkAdditions()
		p.checkReorderings()
		p.checkBlocksUsed()
	}
}

// file returns a file's top-level map with all that it inherits, or nil if it has none.
func (p *parser) file(name string) *document.Node {
	root, ok := p.documents[name]
	if !ok {
		if root = p.topLevel(name); root.Get(keyExtends) != nil {
			root = p.extended(name, root)
		}
		p.documents[name] = root
	}
	return root
}

// topLevel parses a file. A bare list stands for its steps.
func (p *parser) topLevel(name string) *document.Node {
	root, faults := document.Parse(name, p.files.files[name])
	p.faults.Append(faults)
	switch {
	case root == nil:
		return nil
	case root.Type == document.List:
		return &document.Node{Type: document.Map, Pos: root.Pos, Entries: []document.Entry{{Key: keySteps, Value: root}}}
	case root.IsScalar():
		p.faults.Add(root.Pos, "an orchestration must be a map, not %s", root.Describe())
		return nil
	}
	for _, entry := range root.Entries {
		if !slices.Contains(fileKeys, entry.Key) && !isAnchorHome(entry.Key) {
			p.faults.AddHint(entry.Pos, suggestOrList(entry.Key, fileKeys, "top-level keys"), "unknown key %q", entry.Key)
		}
	}
	return root
}

// declarations parses a file's parameters, and finds its blocks.
func (p *parser) declarations(root *document.Node) *header {
	var feedMaxDown []string
	if node := root.Get("max_down"); node != nil {
		template, _ := p.expressions.Parse(node, expr.Names{}) // Its faults are reported where it is parsed in earnest.
		feedMaxDown, _ = template.Params()
	}
	h := &header{names: expr.Names{Params: map[string]bool{}, Vars: map[string]bool{}}}
	h.blocks = &document.Node{Type: document.Map, Entries: p.entries(root.Get(keyBlocks), keyBlocks)}
	for _, entry := range p.entries(root.Get("params"), "params") {
		h.params = append(h.params, p.param(entry, slices.Contains(feedMaxDown, entry.Key)))
		h.names.Params[entry.Key] = false
	}
	return h
}

// variables parses a file's let, in which each variable sees those before it.
func (p *parser) variables(root *document.Node, h *header) {
	for _, entry := range p.entries(root.Get("let"), "let") {
		value := p.note(p.expressions.Parse(entry.Value, h.names))
		h.lets = append(h.lets, expr.Variable{Name: entry.Key, Value: value})
		h.names.Vars[entry.Key] = value.PerHost
	}
}
