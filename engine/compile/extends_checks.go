package compile

import (
	"slices"
	"strings"

	"orchd/engine/diag"
	"orchd/engine/document"
)

// These checks refuse what would silently cost a file the safeguards that it inherits.

const keyFinal = "final"

// finalNames are the variables and blocks that a file which extends this one must leave alone.
type finalNames struct {
	Let    []string `yaml:"let"`
	Blocks []string `yaml:"blocks"`
}

// An addition is a parameter or variable that a file has and its base lacks. It may be a typo.
type addition struct {
	// root is how expressions reach it, and noun what people call it.
	root, noun string
	entry      document.Entry
	inherited  []string
}

// A reordering is a requisite of a built-in state that a file has replaced.
type reordering struct {
	state, required string
	pos             diag.Pos
}

func (p *parser) checkOverlay(base, over *document.Node) {
	var final finalNames
	p.faults.Append(document.Decode(base.Get(keyFinal), &final))
	for section, names := range map[string][]string{"let": final.Let, keyBlocks: final.Blocks} {
		for _, entry := range p.entries(over.Get(section), section) {
			if slices.Contains(names, entry.Key) {
				p.faults.AddHint(entry.Pos, "give yours another name", "%s: %q is final in the file that this one extends", section, entry.Key)
			}
		}
	}
	for _, entry := range p.entries(over.Get("let"), "let") {
		inherited := base.Get("let").Get(entry.Key)
		if inherited != nil && inherited.Type == document.Bool && entry.Value.Type == document.String && !strings.Contains(entry.Value.Text, "${{") {
			if _, err := document.ParseBool(entry.Value.Text); err != nil {
				p.faults.AddHint(entry.Value.Pos, "an expression stands inside ${{ }}", "the variable %q must be true or false", entry.Key)
			}
		}
	}
	for _, entry := range pick(over, keySteps).Entries {
		if base.Get(keySteps) == nil && over.Get("states") == nil {
			p.faults.AddHint(entry.Pos, suggestOrList("", base.Get(keyBlocks).Keys(), "blocks"), "no state would run these steps; put them into a block")
		}
	}
	p.noteAdditions("params", "parameter", base.Get("params"), over.Get("params"))
	p.noteAdditions("vars", "variable", base.Get("let"), over.Get("let"))
	for _, entry := range p.entries(over.Get("states"), "states") {
		require := entry.Value.Get("require")
		for _, old := range listed(base.Get("states").Get(entry.Key).Get("require")) {
			if !require.IsNull() && strings.HasPrefix(old.Pos.File, builtinPrefix) {
				p.reorderings = append(p.reorderings, reordering{entry.Key, old.Text, require.Pos})
			}
		}
	}
}

func (p *parser) noteAdditions(root, noun string, base, over *document.Node) {
	for _, name := range over.Keys() {
		if entry := pick(over, name).Entries[0]; base.Get(name) == nil && !entry.Value.IsNull() {
			p.additions = append(p.additions, addition{root, noun, entry, base.Keys()})
		}
	}
}

// checkAdditions finds the typo that would leave an inherited value in force, as `deu` for `due` would roll every node.
func (p *parser) checkAdditions() {
	for _, added := range p.additions {
		// A parameter may be meant for a hook that is not configured here, and a base's variable for a file that extends it.
		suspect := diag.Suggest(added.entry.Key, added.inherited) != "" || added.root == "vars" && added.entry.Pos.File == p.main
		if suspect && !p.expressions.Names(added.root, added.entry.Key) {
			hint := suggestOrList(added.entry.Key, added.inherited, "inherited ones")
			p.faults.AddHint(added.entry.Pos, hint, "nothing uses the %s %q", added.noun, added.entry.Key)
		}
	}
}

// checkReorderings refuses a require that lets a built-in state start before what it used to wait for.
func (p *parser) checkReorderings() {
	for _, r := range p.reorderings {
		// The states are sorted, so one pass backward finds all that a state waits for.
		awaited, exists := map[string]bool{r.state: true}, false
		for _, spec := range slices.Backward(p.states) {
			exists = exists || spec.name == r.required && !spec.precheck
			for _, edge := range spec.requisites {
				awaited[edge.name] = awaited[edge.name] || awaited[spec.name]
			}
		}
		if exists && !awaited[r.required] && p.root.Get("states").Get(r.state) != nil {
			p.faults.AddHint(r.pos, "require replaces the inherited list, so name it here too", "%q would no longer wait for %q", r.state, r.required)
		}
	}
}
