// Package document reads YAML and JSON files, as people save them, into trees that keep each
// value's position and its text as typed.
package document

import (
	"slices"
	"strconv"
	"strings"

	"orchd/engine/diag"
)

// Type is the type of a Node.
type Type string

// The types. An unquoted scalar is an Int, a Float or a Bool only if it prints back as typed.
const (
	Null   Type = "null"
	String Type = "string"
	Int    Type = "int"
	Float  Type = "float"
	Bool   Type = "bool"
	List   Type = "list"
	Map    Type = "map"
	// Unknown stands for an expression that has not been evaluated yet. No file yields it.
	Unknown Type = "unknown"
)

// A Node is a value. Aliases and merge keys are already resolved. Trees are shared, so they must
// not be modified. Runs store nodes, so the JSON names are a stored format.
type Node struct {
	Type Type `json:"type"`
	// Text is a scalar as typed, without its quotes.
	Text    string   `json:"text,omitempty"`
	Items   []*Node  `json:"items,omitempty"`
	Entries []Entry  `json:"entries,omitempty"`
	Pos     diag.Pos `json:"pos,omitzero"`
}

// An Entry is one key of a Map, with its value.
type Entry struct {
	Key   string   `json:"key"`
	Pos   diag.Pos `json:"pos,omitzero"`
	Value *Node    `json:"value"`
}

// Text returns a String node.
func Text(s string) *Node { return &Node{Type: String, Text: s} }

// Get returns the value of a key, or nil if n is nil, is no Map or lacks the key.
func (n *Node) Get(key string) *Node {
	if n == nil {
		return nil
	}
	for i := range n.Entries {
		if n.Entries[i].Key == key {
			return n.Entries[i].Value
		}
	}
	return nil
}

// Keys returns the keys of a Map, in order.
func (n *Node) Keys() []string {
	if n == nil {
		return nil
	}
	keys := make([]string, len(n.Entries))
	for i, entry := range n.Entries {
		keys[i] = entry.Key
	}
	return keys
}

// IsScalar reports whether n is a String, an Int, a Float or a Bool.
func (n *Node) IsScalar() bool {
	return n != nil && (n.Type == String || n.Type == Int || n.Type == Float || n.Type == Bool)
}

// IsNull reports whether n is absent or Null.
func (n *Node) IsNull() bool { return n == nil || n.Type == Null }

// IsKnown reports whether there is no Unknown node in n.
func (n *Node) IsKnown() bool {
	return n.Type != Unknown &&
		!slices.ContainsFunc(n.Items, func(item *Node) bool { return !item.IsKnown() }) &&
		!slices.ContainsFunc(n.Entries, func(entry Entry) bool { return !entry.Value.IsKnown() })
}

// Describe names the shape of n for a message, without giving its value away.
func (n *Node) Describe() string {
	switch {
	case n.IsNull():
		return "an empty value"
	case n.Type == List:
		return "a list"
	case n.Type == Map:
		return "a map"
	}
	return "a single value"
}

// plainType is the type of an unquoted scalar other than null.
func plainType(text string) Type {
	if text == "true" || text == "false" {
		return Bool
	}
	if text == "" || !strings.ContainsAny(text[:1], "-0123456789") {
		return String
	}
	if i, err := strconv.ParseInt(text, 10, 64); err == nil && strconv.FormatInt(i, 10) == text {
		return Int
	}
	f, err := strconv.ParseFloat(text, 64)
	if err == nil && strings.Contains(text, ".") && strconv.FormatFloat(f, 'f', -1, 64) == text {
		return Float
	}
	return String
}
