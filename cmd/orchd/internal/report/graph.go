package report

import (
	"fmt"
	"slices"

	"github.com/charmbracelet/x/ansi"

	"orchd/cmd/orchd/internal/view"
	"orchd/engine/journal"
)

// Sizes in pixels. The graph's font is monospaced, so a box can be fitted to its text.
const (
	letterWidth = 6.7
	boxPadding  = 14
	boxHeight   = 32
	rowHeight   = 38
	columnGap   = 24
)

// A graph is the DAG, from left to right.
type graph struct {
	Width, Height int
	Boxes         []*box
	Arrows        []arrow
}

type box struct {
	Name, Caption, Status string
	Precheck              bool
	X, Y, Width           int
	column                int
}

// An arrow is an SVG path. Its label is the requisite, unless that is require.
type arrow struct{ Path, Label string }

func newGraph(run Run) (g graph) {
	outline := run.Outline
	if outline == nil {
		outline = &view.Outline{}
		for _, s := range run.States {
			outline.States = append(outline.States, view.OutlineState{Name: s.Name})
		}
	}
	for _, s := range outline.States {
		g.Boxes = append(g.Boxes, newBox(run, s))
	}
	edges := outline.Edges()
	// The edges are in the order of the states, and each state comes after its requisites.
	for _, e := range edges {
		g.Boxes[e.To].column = max(g.Boxes[e.To].column, g.Boxes[e.From].column+1)
	}
	g.arrange()
	for _, e := range edges {
		g.Arrows = append(g.Arrows, arrow{curve(g.Boxes[e.From], g.Boxes[e.To]), e.Label})
	}
	return g
}

func newBox(run Run, s view.OutlineState) *box {
	b := &box{Name: s.Name, Precheck: s.Precheck, Status: "idle", Caption: "not started"}
	i := slices.IndexFunc(run.States, func(past *journal.StateHistory) bool { return past.Name == s.Name })
	if i < 0 {
		return b
	}
	past := run.States[i]
	if len(past.Tasks) == 0 && (past.Result == journal.OK || run.Outline != nil && len(s.Partitions) == 0) {
		b.Caption = "no work"
		return b
	}
	b.Status = run.result(past.Span)
	alike := slices.DeleteFunc(slices.Clone(past.Tasks), func(task *journal.TaskHistory) bool { return task.Result != past.Result })
	if b.Caption = b.Status; len(past.Tasks) > 1 {
		b.Caption += fmt.Sprintf(" on %d/%d", len(alike), len(past.Tasks))
	}
	return b
}

func (g *graph) arrange() {
	columns := make([][]*box, len(g.Boxes))
	for _, b := range g.Boxes {
		columns[b.column] = append(columns[b.column], b)
		g.Height = max(g.Height, len(columns[b.column])*rowHeight+rowHeight)
	}
	x := 1
	for _, column := range slices.DeleteFunc(columns, func(column []*box) bool { return column == nil }) {
		letters := 0
		for _, b := range column {
			letters = max(letters, ansi.StringWidth(b.Name), len(b.Caption))
		}
		width, top := int(float64(letters)*letterWidth)+boxPadding, (g.Height-len(column)*rowHeight)/2
		for row, b := range column {
			b.X, b.Y, b.Width = x, top+row*rowHeight, width
		}
		g.Width, x = x+width+1, x+width+columnGap
	}
}

func curve(from, to *box) string {
	x1, y1, x2, y2 := from.X+from.Width, from.Y+boxHeight/2, to.X, to.Y+boxHeight/2
	if to.column > from.column+1 { // It passes below the boxes in between.
		return fmt.Sprintf("M%d %dC%d %d %d %d %d %d", x1, y1, x1+columnGap, y1+rowHeight, x2-columnGap, y2+rowHeight, x2, y2)
	}
	return fmt.Sprintf("M%d %dC%d %d %d %d %d %d", x1, y1, x1+columnGap/2, y1, x1+columnGap/4, y2, x2, y2)
}
