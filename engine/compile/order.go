package compile

import (
	"fmt"
	"slices"
	"strings"

	"orchd/engine/diag"
	"orchd/engine/document"
)

// A requisite is an edge from a state to one that must end before it.
type requisite struct {
	key, name string
	pos       diag.Pos
}

func (p *parser) requisites(node *document.Node) []requisite {
	var all []requisite
	for _, entry := range pick(node, requisiteKeys...).Entries {
		if len(listed(entry.Value)) == 0 && (entry.Key == "onchanges" || entry.Key == "onfail") {
			p.faults.Add(entry.Pos, "%s names no state", entry.Key)
		}
		for _, item := range listed(p.constant(entry.Value, entry.Key)) {
			if !item.IsScalar() {
				p.faults.Add(item.Pos, "%s takes names of states, not %s", entry.Key, item.Describe())
				continue
			}
			all = append(all, requisite{entry.Key, item.Text, item.Pos})
		}
	}
	return all
}

// A sorter orders states depth first, which keeps the file's order wherever requisites allow.
type sorter struct {
	faults *diag.List
	names  []string
	byName map[string]*stateSpec
	done   map[*stateSpec]bool
	// path holds the edges that lead to the state being visited, and from the state that each leaves.
	path   []requisite
	from   []*stateSpec
	sorted []*stateSpec
}

// order sorts the states by their turns, and each after its requisites.
func (p *parser) order(states []*stateSpec) []*stateSpec {
	s := sorter{faults: &p.faults, byName: map[string]*stateSpec{}, done: map[*stateSpec]bool{}}
	for _, spec := range states {
		s.names = append(s.names, spec.name)
		s.byName[spec.name] = spec
	}
	for turn := range lastTurn + 1 {
		for _, spec := range states {
			if spec.turn() == turn {
				s.visit(spec)
			}
		}
	}
	return s.sorted
}

func (s *sorter) visit(spec *stateSpec) {
	if s.done[spec] {
		return
	}
	if start := slices.Index(s.from, spec); start >= 0 {
		s.reportCycle(spec, s.path[start:])
		return
	}
	for _, edge := range spec.requisites {
		switch next := s.byName[edge.name]; {
		case next == nil:
			s.faults.AddHint(edge.pos, diag.Suggest(edge.name, s.names), "%s: there is no state %q", edge.key, edge.name)
		case spec.precheck && !next.precheck:
			s.faults.AddHint(edge.pos, "every other state waits for the pre-checks",
				"pre-check %q cannot wait for %q, which is no pre-check", spec.name, next.name)
		case next.turn() > spec.turn() || next.turn() == firstTurn && spec.turn() != firstTurn:
			s.faults.AddHint(edge.pos, "order alone puts a first state before the others, and a last one after them",
				"%q cannot wait for %q, since their order differs", spec.name, next.name)
		default:
			s.path, s.from = append(s.path, edge), append(s.from, spec)
			s.visit(next)
			s.path, s.from = s.path[:len(s.path)-1], s.from[:len(s.from)-1]
		}
	}
	s.done[spec] = true
	s.sorted = append(s.sorted, spec)
}

func (s *sorter) reportCycle(first *stateSpec, edges []requisite) {
	names, places := []string{first.name}, []string{}
	for _, edge := range edges {
		names = append(names, edge.name)
		places = append(places, fmt.Sprintf("%s %s at %s", edge.key, edge.name, edge.pos))
	}
	s.faults.AddHint(edges[0].pos, "remove one of: "+strings.Join(places, ", "), "states form a cycle: %s", strings.Join(names, " -> "))
}
