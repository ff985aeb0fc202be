package document

import (
	"bytes"
	"errors"
	"io"
	"regexp"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"orchd/engine/diag"
)

// The library refuses this directive, although it reads YAML 1.2.
var version12 = regexp.MustCompile(`\A((?:[ \t]*(?:#.*)?\n)*%YAML +1\.)2`)

func parseYAML(name string, data []byte) (*Node, diag.List) {
	if line := tooManyValues(data); line > 0 {
		return nil, fault(diag.Pos{File: name, Line: line, Column: 1}, "a long text counts as one value in a block that begins with |", "%v", errTooMany)
	}
	data = version12.ReplaceAll(data, []byte("${1}1"))
	for repairs := 0; ; repairs++ {
		root, faults, stumbled := decodeYAML(name, data)
		if stumbled.Line == 0 || repairs == maxTabRepairs {
			return root, faults
		}
		if data = repairTab(data, stumbled); data == nil {
			return root, faults
		}
	}
}

// decodeYAML also says where the library gave up, if it did.
func decodeYAML(name string, data []byte) (_ *Node, _ diag.List, stumbled diag.Pos) {
	c := converter{file: name, disguise: newDisguise(data), bangs: loneBangs(name, data), anchors: map[*yaml.Node]*tree{}}
	decoder := yaml.NewDecoder(bytes.NewReader(c.disguise.apply(data)))
	root := &Node{Type: Null, Pos: diag.Pos{File: name, Line: 1, Column: 1}}
	for c.faults == nil {
		var doc yaml.Node
		if err := decoder.Decode(&doc); errors.Is(err, io.EOF) {
			return root, nil, stumbled
		} else if err != nil {
			return nil, syntaxFault(name, data, decoder, err), mark(name, decoder, "parser", "problem_mark")
		}
		switch n := c.convert(doc.Content[0], 0).node; {
		case n.IsNull():
		case root.IsNull():
			root = n
		default:
			c.faults.AddHint(c.pos(&doc), `remove the "---", or split the file`, "a second document starts here; a file holds only one")
		}
	}
	return nil, c.faults, stumbled
}

// loneBangs finds each "!" that stands by itself. Before a value, YAML takes it for an empty tag
// and drops it, which would turn the script `! test -f x` into its opposite.
func loneBangs(name string, data []byte) map[diag.Pos]bool {
	bangs, positions := map[diag.Pos]bool{}, newCursor(name, data)
	for i, b := range data {
		if b == '!' && (i+1 == len(data) || data[i+1] <= ' ') {
			bangs[positions.seek(i)] = true
		}
	}
	return bangs
}

// A converter turns the library's nodes into ours. An alias shares the tree of its anchor.
type converter struct {
	file     string
	disguise *disguise
	bangs    map[diag.Pos]bool
	anchors  map[*yaml.Node]*tree
	expanded int
	faults   diag.List
	overrun  bool
}

// A tree is a node with the measures that it would have if its aliases were written out.
type tree struct {
	node         *Node
	size, height int
}

func (t *tree) adopt(child tree) *Node {
	t.size, t.height = t.size+child.size, max(t.height, child.height+1)
	return child.node
}

func (c *converter) pos(y *yaml.Node) diag.Pos {
	return diag.Pos{File: c.file, Line: y.Line, Column: y.Column}
}

func (c *converter) convert(y *yaml.Node, depth int) tree {
	t := tree{node: &Node{Type: Null, Pos: c.pos(y)}, size: 1 + len(y.Value)/bytesPerValue}
	if depth > maxDepth {
		c.exceed(y, "%v", errTooDeep)
	}
	if c.overrun {
		return t
	}
	c.disguise.remove(y)
	c.checkMisreading(y)
	switch y.Kind {
	case yaml.AliasNode:
		return c.alias(y, depth, t)
	case yaml.MappingNode:
		c.mapping(y, depth, &t)
	case yaml.SequenceNode:
		t.node.Type = List
		t.node.Items = slices.Grow(t.node.Items, len(y.Content))
		for i, item := range y.Content {
			t.node.Items = append(t.node.Items, t.adopt(c.convert(item, depth+1)))
			y.Content[i] = nil // Both trees at once would double the memory.
		}
	default:
		if t.node.Type = scalarType(y); t.node.Type != Null {
			t.node.Text = y.Value
		}
	}
	if y.Anchor != "" {
		c.anchors[y] = new(t)
	}
	return t
}

func (c *converter) exceed(y *yaml.Node, format string, args ...any) {
	if !c.overrun {
		c.faults.Add(c.pos(y), format, args...)
	}
	c.overrun = true
}

func scalarType(y *yaml.Node) Type {
	switch y.Tag {
	case "!!null":
		return Null
	case "!!str":
		return String
	}
	return plainType(y.Value)
}

var knownTags = []string{"!!str", "!!int", "!!float", "!!bool", "!!null", "!!timestamp", "!!map", "!!seq", "!!merge"}

// checkMisreading refuses text that YAML would silently take for something else. The text may be
// a password, so it is not quoted.
func (c *converter) checkMisreading(y *yaml.Node) {
	switch {
	case y.Style&yaml.TaggedStyle != 0 && !slices.Contains(knownTags, y.Tag), c.bangs[c.pos(y)]:
		c.faults.AddHint(c.pos(y), `if the "!" is part of the value, put the value in quotes`, "YAML tags are not supported")
	case y.Anchor != "" && y.Tag == "!!null" && y.Value == "":
		c.faults.AddHint(c.pos(y), `if the "&" is part of the value, put the value in quotes`, "this anchor has no value")
	case y.Style == 0 && falseSeparator.MatchString(y.Value):
		c.faults.AddHint(c.pos(y), retypeSpaces, falseSpace)
	}
}

func (c *converter) alias(y *yaml.Node, depth int, null tree) tree {
	anchored := c.anchors[y.Alias]
	if anchored == nil {
		c.faults.Add(c.pos(y), "this alias refers to a value that contains it")
		return null
	}
	if c.expanded += anchored.size; c.expanded > maxExpansion {
		c.exceed(y, "aliases expand to more than the limit of %d values", maxExpansion)
	}
	if depth+anchored.height > maxDepth {
		c.exceed(y, "%v", errTooDeep)
	}
	return *anchored
}

func (c *converter) mapping(y *yaml.Node, depth int, t *tree) {
	t.node.Type = Map
	own := make(keySet, len(y.Content)/2)
	var inherited []Entry
	for pair := range slices.Chunk(y.Content, 2) {
		pos := c.pos(pair[0])
		key, ok := c.key(pair[0], depth+1)
		value := t.adopt(c.convert(pair[1], depth+1))
		switch {
		case !ok || c.overrun:
		case pair[0].Tag == "!!merge":
			inherited = append(inherited, c.mergedEntries(value, pos)...)
		default:
			own.add(key, pos, &c.faults)
			t.size += len(key) / bytesPerValue
			t.node.Entries = append(t.node.Entries, Entry{Key: key, Pos: pos, Value: value})
		}
	}
	// The map's own keys win over merged ones, and an earlier merged map over a later one.
	inherited = slices.DeleteFunc(inherited, func(entry Entry) bool {
		_, taken := own[entry.Key]
		own[entry.Key] = entry.Pos
		return taken
	})
	if len(inherited) > 0 {
		t.node.Entries = append(inherited, t.node.Entries...)
	}
}

func (c *converter) mergedEntries(value *Node, pos diag.Pos) []Entry {
	sources := []*Node{value}
	if value.Type == List {
		sources = value.Items
	}
	var entries []Entry
	for _, source := range sources {
		if source.Type != Map {
			c.faults.Add(pos, `"<<" merges a map or a list of maps, not %s`, source.Describe())
		}
		entries = append(entries, source.Entries...)
	}
	return entries
}

func (c *converter) key(y *yaml.Node, depth int) (string, bool) {
	n := c.convert(y, depth).node
	plain := y.Kind == yaml.ScalarNode && y.Style == 0
	switch {
	case n.Type == Map || n.Type == List:
		c.faults.AddHint(c.pos(y), `an expression is written "${{ ... }}"`, "a key must be text, not %s", n.Describe())
	case plain && strings.Count(y.Value, "${{") > strings.Count(y.Value, "}}"):
		c.faults.AddHint(c.pos(y), quoteExpression, `YAML splits this expression at its ": "`)
	case plain && strings.Trim(y.Value, invisible) != y.Value:
		c.faults.AddHint(c.pos(y), retypeSpaces, "a no-break or zero-width space stands next to this key")
	case plain:
		return y.Value, true
	default:
		return n.Text, true
	}
	return "", false
}
