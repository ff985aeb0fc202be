package compile

import (
	"slices"
	"strings"

	"orchd/engine/document"
)

const (
	keyExtends = "extends"
	// maxExtendsDepth bounds a chain of files that extend each other.
	maxExtendsDepth = 16
)

// extended returns the file laid over the one that it extends, or nil after a fault.
// Every node keeps its position, so a later fault points into the file that holds it.
func (p *parser) extended(name string, root *document.Node) *document.Node {
	written, pos := p.word(root, keyExtends)
	if written == "" {
		return nil
	}
	baseName, faults := p.files.findOrchestration(written, pos)
	if p.faults.Append(faults); faults != nil {
		return nil
	}
	p.extending = append(p.extending, name)
	defer func() { p.extending = p.extending[:len(p.extending)-1] }()
	if i := slices.Index(p.extending, baseName); i >= 0 {
		p.faults.AddHint(pos, "a built-in is named without .yaml", "extends forms a cycle: %s -> %s", strings.Join(p.extending[i:], " -> "), baseName)
		return nil
	}
	if len(p.extending) > maxExtendsDepth {
		p.faults.Add(pos, "files extend each other deeper than the limit of %d levels", maxExtendsDepth)
		return nil
	}
	base := p.file(baseName)
	if base == nil {
		return nil
	}
	p.checkOverlay(base, root)
	return p.overlay(base, root)
}

func (p *parser) overlay(base, over *document.Node) *document.Node {
	merged := &document.Node{Type: document.Map, Pos: over.Pos, Entries: slices.Clone(base.Entries)}
	merged.Entries = put(merged.Entries, document.Entry{Key: "description"}) // it would describe another file
	for _, entry := range over.Entries {
		inherited := base.Get(entry.Key)
		switch entry.Key {
		case keyExtends:
			continue
		case "params":
			entry.Value = p.byName(inherited, entry, replace)
		case "let":
			entry.Value = p.inOrderOfUse(p.byName(inherited, entry, replace))
		case keyBlocks:
			entry.Value = p.byName(inherited, entry, overlayBlock)
		case "states":
			entry.Value = bypassDropped(p.byName(inherited, entry, p.overlayState), inherited)
		default:
			entry.Value = replace(inherited, entry)
		}
		merged.Entries = put(merged.Entries, entry)
	}
	return merged
}

// byName merges one section. combine is given the inherited value, which may be nil, and returns nil to drop the name.
func (p *parser) byName(base *document.Node, section document.Entry, combine func(*document.Node, document.Entry) *document.Node) *document.Node {
	merged := &document.Node{Type: document.Map, Pos: section.Pos, Entries: slices.Clone(p.entries(base, section.Key))}
	for _, entry := range p.entries(section.Value, section.Key) {
		inherited := base.Get(entry.Key)
		if entry.Value.IsNull() && inherited == nil {
			p.faults.AddHint(entry.Pos, suggestOrList(entry.Key, base.Keys(), "inherited ones"),
				"%s: %q is empty, but there is none of that name to drop", section.Key, entry.Key)
			continue
		}
		entry.Value = combine(inherited, entry)
		merged.Entries = put(merged.Entries, entry)
	}
	return merged
}

func replace(_ *document.Node, over document.Entry) *document.Node {
	if over.Value.IsNull() {
		return nil
	}
	return over.Value
}

// overlayBlock puts the inherited list where a block names itself. A dropped block stays as an
// empty one, since the base still splices it in.
func overlayBlock(base *document.Node, over document.Entry) *document.Node {
	list := &document.Node{Type: document.List, Pos: over.Value.Pos}
	for _, item := range listed(over.Value) {
		if name := item.Get(keyBlock); base != nil && name != nil && name.Text == over.Key && len(item.Entries) == 1 {
			list.Items = append(list.Items, listed(base)...)
		} else {
			list.Items = append(list.Items, item)
		}
	}
	return list
}

// overlayState merges key by key. A state has one body, so a new one takes the place of the old.
func (p *parser) overlayState(base *document.Node, named document.Entry) *document.Node {
	over := named.Value
	if base == nil || base.Type != document.Map || over.Type != document.Map {
		return replace(base, named)
	}
	isBody := func(e document.Entry) bool {
		return p.kind(e.Key) != nil || slices.Contains([]string{keySteps, keyInclude, keyHook, keyBlock}, e.Key)
	}
	entries := slices.Clone(base.Entries)
	if i := slices.IndexFunc(over.Entries, isBody); i >= 0 && base.Get(over.Entries[i].Key) == nil {
		entries = slices.DeleteFunc(entries, func(e document.Entry) bool { return isBody(e) || companions[e.Key] != "" })
	}
	for _, entry := range over.Entries {
		// A kind without arguments is null too, and so is a mistyped key, which must stay to be reported.
		if entry.Value.IsNull() && p.kind(entry.Key) == nil && base.Get(entry.Key) != nil {
			entry.Value = nil
		}
		entries = put(entries, entry)
	}
	return &document.Node{Type: document.Map, Pos: over.Pos, Entries: entries}
}

// put sets an entry in its old place or else at the end, and removes it if its value is nil.
func put(entries []document.Entry, entry document.Entry) []document.Entry {
	i := slices.IndexFunc(entries, func(e document.Entry) bool { return e.Key == entry.Key })
	switch {
	case i >= 0 && entry.Value == nil:
		return slices.Delete(entries, i, i+1)
	case i >= 0:
		entries[i] = entry
	case entry.Value != nil:
		return append(entries, entry)
	}
	return entries
}

// bypassDropped keeps the order of the states: one that required a dropped state requires what that one did.
func bypassDropped(states, inherited *document.Node) *document.Node {
	for i, entry := range states.Entries {
		require := entry.Value.Get("require")
		if require == nil {
			continue
		}
		kept := &document.Node{Type: document.List, Pos: require.Pos}
		seen := map[string]bool{}
		for queue := slices.Clone(listed(require)); len(queue) > 0; queue = queue[1:] {
			name := queue[0].Text
			if dropped := inherited.Get(name); dropped == nil || states.Get(name) != nil {
				kept.Items = append(kept.Items, queue[0])
			} else if !seen[name] {
				seen[name], queue = true, append(queue, listed(dropped.Get("require"))...)
			}
		}
		if len(seen) > 0 {
			entries := put(slices.Clone(entry.Value.Entries), document.Entry{Key: "require", Pos: require.Pos, Value: kept})
			states.Entries[i].Value = &document.Node{Type: document.Map, Pos: entry.Value.Pos, Entries: entries}
		}
	}
	return states
}
