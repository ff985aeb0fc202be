package compile

import (
	"orchd/engine/document"
)

const (
	keyBlock  = "block"
	keyBlocks = "blocks"
)

// spliced parses the list that `block: NAME` stands for.
func spliced[T any](p *parser, node *document.Node, blocks *document.Node, parse func(*document.Node) []T) []T {
	name, pos := p.word(node, keyBlock)
	if name == "" {
		return nil
	}
	list := blocks.Get(name)
	if list == nil {
		p.faults.AddHint(pos, suggestOrList(name, blocks.Keys(), "blocks"), "there is no block %q", name)
		return nil
	}
	p.blocksUsed[list] = true
	// Two files may each have a block of this name, so a cycle goes by the list itself.
	return expand(p, expansion{name: "block " + name, pos: pos, block: list}, func() []T { return parse(list) })
}

// checkBlocksUsed refuses a block of the main file's own that would never run.
func (p *parser) checkBlocksUsed() {
	var used []string
	for _, entry := range p.blocks.Entries {
		if p.blocksUsed[entry.Value] {
			used = append(used, entry.Key)
		}
	}
	for _, entry := range p.blocks.Entries {
		if !p.blocksUsed[entry.Value] && entry.Pos.File == p.main && len(listed(entry.Value)) > 0 {
			p.faults.AddHint(entry.Pos, suggestOrList(entry.Key, used, "blocks in use"), "nothing uses the block %q", entry.Key)
		}
	}
}
