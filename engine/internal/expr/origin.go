package expr

import (
	"strconv"

	"cel.dev/cel-go/common/types/ref"

	"orchd/engine/diag"
	"orchd/engine/document"
)

// fromPillar is fromNode with maps that remember where they were written. A fault in one that an
// expression hands to a kind is then reported in the pillar, where it can be mended.
func fromPillar(node *document.Node) ref.Val { return traced(placed(node, namePillar)) }

func traced(node *document.Node) ref.Val {
	value := convert(node, traced)
	if m, ok := value.(*orderedMap); ok {
		m.origin = node
	}
	return value
}

// placed copies a tree. A node that has no position, as in the reply of an API, gets its key path for one.
func placed(node *document.Node, path string) *document.Node {
	orPath := func(pos diag.Pos, path string) diag.Pos {
		if pos.File == "" {
			return diag.Pos{File: path}
		}
		return pos
	}
	copied := &document.Node{Type: node.Type, Text: node.Text, Pos: orPath(node.Pos, path)}
	for i, item := range node.Items {
		copied.Items = append(copied.Items, placed(item, path+"."+strconv.Itoa(i)))
	}
	for _, entry := range node.Entries {
		entry.Pos, entry.Value = orPath(entry.Pos, path), placed(entry.Value, path+"."+entry.Key)
		copied.Entries = append(copied.Entries, entry)
	}
	return copied
}
