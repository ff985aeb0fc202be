package diag

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// String gives file:line:column, or as much of it as is known.
func (p Pos) String() string {
	switch {
	case p.Line == 0:
		return p.File
	case p.Column == 0:
		return fmt.Sprintf("%s:%d", p.File, p.Line)
	}
	return fmt.Sprintf("%s:%d:%d", p.File, p.Line, p.Column)
}

// String gives the diagnostic on one line, with its hint.
func (d Diagnostic) String() string {
	if d.Hint == "" {
		return d.heading()
	}
	return d.heading() + "; " + d.Hint
}

func (d Diagnostic) heading() string {
	if where := d.Pos.String(); where != "" {
		return where + ": " + d.Summary
	}
	return d.Summary
}

// Add records a fault.
func (l *List) Add(pos Pos, format string, args ...any) { l.AddHint(pos, "", format, args...) }

// AddHint records a fault and how to mend it. The hint may be empty.
func (l *List) AddHint(pos Pos, hint, format string, args ...any) {
	*l = append(*l, Diagnostic{Pos: pos, Summary: fmt.Sprintf(format, args...), Hint: hint})
}

// Append records all the faults of other.
func (l *List) Append(other List) { *l = append(*l, other...) }

// Err returns nil if there is no fault, and otherwise a List in file order without duplicates.
func (l List) Err() error {
	if len(l) == 0 {
		return nil
	}
	return l.tidy()
}

// Error gives one diagnostic a line.
func (l List) Error() string {
	lines := make([]string, len(l))
	for i, d := range l {
		lines[i] = d.String()
	}
	return strings.Join(lines, "\n")
}

func (l List) tidy() List {
	seen := map[Diagnostic]bool{}
	var unique List
	for _, d := range l {
		if !seen[d] {
			seen[d] = true
			unique = append(unique, d)
		}
	}
	slices.SortStableFunc(unique, func(a, b Diagnostic) int {
		return cmp.Or(
			cmp.Compare(a.Pos.File, b.Pos.File),
			cmp.Compare(a.Pos.Line, b.Pos.Line),
			cmp.Compare(a.Pos.Column, b.Pos.Column),
		)
	})
	return unique
}
