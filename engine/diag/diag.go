// Package diag describes what is wrong with an input, and where.
package diag

// A Pos is a place in a file. Line and Column count from 1; zero means unknown.
type Pos struct {
	File   string `json:"file,omitempty"`
	Line   int    `json:"line,omitempty"`
	Column int    `json:"column,omitempty"`
}

// A Diagnostic is one fault in an input.
type Diagnostic struct {
	Pos     Pos
	Summary string
	// Hint says how to mend it, as in `did you mean "batch"?`.
	Hint string
}

// A List gathers diagnostics, so that all faults are reported at once. The zero value is ready.
type List []Diagnostic
