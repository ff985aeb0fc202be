package view

import (
	"fmt"
	"io"
	"strings"
)

// An Edge runs from a requisite to the state that waits for it. A require has no label.
type Edge struct {
	From, To int
	Label    string
}

// Edges leaves out each require that others imply, or every state would have an edge from every pre-check.
func (o *Outline) Edges() []Edge {
	index := map[string]int{}
	ancestors := make([]map[string]bool, len(o.States))
	var edges []Edge
	for to, s := range o.States {
		index[s.Name] = to
		implied := map[string]bool{}
		for _, name := range s.Require {
			for ancestor := range ancestors[index[name]] {
				implied[ancestor] = true
			}
		}
		for _, name := range s.Require {
			if !implied[name] {
				edges = append(edges, Edge{index[name], to, ""})
			}
			implied[name] = true
		}
		ancestors[to] = implied
		for i, names := range [][]string{s.OnChanges, s.OnFail, s.After} {
			for _, name := range names {
				edges = append(edges, Edge{index[name], to, []string{"onchanges", "onfail", "after"}[i]})
			}
		}
	}
	return edges
}

func (s OutlineState) caption() []string {
	hosts := 0
	for _, partition := range s.Partitions {
		hosts += partition.hosts()
	}
	switch {
	case s.Undetermined:
		return []string{s.Name, "undetermined"}
	case len(s.Partitions) == 0:
		return []string{s.Name, "nothing to do"}
	case hosts > 0:
		return []string{s.Name, count(hosts, "host")}
	}
	return []string{s.Name}
}

// WriteDot prints the DAG for Graphviz.
func WriteDot(w io.Writer, o *Outline) {
	w = Plain(w)
	escape := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`).Replace
	fmt.Fprintf(w, "digraph \"%s\" {\n", escape(o.Name))
	for _, s := range o.States {
		shape := "box"
		if s.Precheck {
			shape = "hexagon"
		}
		fmt.Fprintf(w, "  \"%s\" [shape=%s, label=\"%s\"];\n", escape(s.Name), shape, escape(strings.Join(s.caption(), "\n")))
	}
	for _, e := range o.Edges() {
		style := ""
		if e.Label != "" {
			style = fmt.Sprintf(" [style=dashed, label=%q]", e.Label)
		}
		fmt.Fprintf(w, "  \"%s\" -> \"%s\"%s;\n", escape(o.States[e.From].Name), escape(o.States[e.To].Name), style)
	}
	fmt.Fprintln(w, "}")
}

// WriteMermaid prints the DAG as a Mermaid flowchart.
func WriteMermaid(w io.Writer, o *Outline) {
	w = Plain(w)
	escape := strings.NewReplacer("#", "#35;", `"`, "#quot;", "<", "#lt;", ">", "#gt;", "&", "#amp;", "`", "#96;", "\n", " ").Replace
	fmt.Fprintln(w, "flowchart TD")
	for i, s := range o.States {
		caption := s.caption()
		caption[0] = escape(caption[0])
		shape := `  s%d["%s"]` + "\n"
		if s.Precheck {
			shape = `  s%d{{"%s"}}` + "\n"
		}
		fmt.Fprintf(w, shape, i, strings.Join(caption, "<br>"))
	}
	for _, e := range o.Edges() {
		arrow := "-->"
		if e.Label != "" {
			arrow = "-. " + e.Label + " .->"
		}
		fmt.Fprintf(w, "  s%d %s s%d\n", e.From, arrow, e.To)
	}
}
