// Package document reads YAML and JSON files, as people save them, into trees that keep each
// value's position and its text as typed.
package document

import "orchd/engine/diag"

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
