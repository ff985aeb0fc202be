package compile

import (
	"slices"
	"strings"

	"orchd/engine/document"
	"orchd/engine/internal/expr"
)

// inOrderOfUse moves each variable of a merged let below those that it uses: one that replaces
// an inherited variable may use one that is new.
func (p *parser) inOrderOfUse(let *document.Node) *document.Node {
	sorted := &document.Node{Type: document.Map, Pos: let.Pos}
	unplaced := map[string]document.Entry{}
	for _, entry := range let.Entries {
		unplaced[entry.Key] = entry
	}
	var place func(path []string)
	place = func(path []string) {
		entry, ok := unplaced[path[len(path)-1]]
		if !ok {
			return
		}
		template, _ := p.expressions.Parse(entry.Value, expr.Names{}) // Its faults are reported where it is parsed in earnest.
		for _, used := range template.Vars() {
			if i := slices.Index(path, used); i >= 0 {
				p.faults.AddHint(entry.Pos, "a variable cannot use the value that it replaces",
					"variables form a cycle: %s -> %s", strings.Join(path[i:], " -> "), used)
				continue
			}
			place(append(path, used))
		}
		delete(unplaced, entry.Key)
		sorted.Entries = append(sorted.Entries, entry)
	}
	for _, entry := range let.Entries {
		place([]string{entry.Key})
	}
	return sorted
}
