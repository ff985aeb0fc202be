package view

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"orchd/engine"
	"orchd/engine/plan"
)

// mostRounds is how many rounds of a partition the text shows. The JSON has them all.
const mostRounds = 12

// An OutlineDuration is how long a run should take: with full batches, and in the rounds that were foreseen.
type OutlineDuration struct {
	Least float64 `json:"least_seconds"`
	Most  float64 `json:"most_seconds"`
	// Runs is how many earlier runs it rests on.
	Runs int `json:"earlier_runs"`
}

// AddRounds adds the rounds of the plan that the outline was made from.
func (o *Outline) AddRounds(p *plan.Plan, rounds engine.Rounds) {
	for i, s := range p.States {
		for j, partition := range s.Partitions {
			for _, round := range rounds[partition] {
				var names []string
				for _, h := range round {
					names = append(names, h.Name)
				}
				o.States[i].Partitions[j].Rounds = append(o.States[i].Partitions[j].Rounds, names)
			}
		}
	}
}

func writeRounds(w io.Writer, p OutlinePartition) {
	if len(p.Rounds) == 0 || p.hosts() < 2 {
		return
	}
	widest := len(slices.MaxFunc(p.Rounds, func(a, b []string) int { return len(a) - len(b) }))
	shown := p.Rounds[:min(len(p.Rounds), mostRounds)]
	more := ""
	if len(shown) < len(p.Rounds) {
		more = fmt.Sprintf("and %d more", len(p.Rounds)-len(shown))
	}
	if widest == 1 {
		fmt.Fprintf(w, "  expected order, one by one: %s\n", strings.TrimSpace(strings.Join(slices.Concat(shown...), ", ")+" "+more))
		return
	}
	fmt.Fprintf(w, "  expected order, in %s of up to %d that can start together:\n", count(len(p.Rounds), "round"), widest)
	for i, round := range shown {
		fmt.Fprintf(w, "    %d. %s\n", i+1, some(round))
	}
	if more != "" {
		fmt.Fprintf(w, "    %s\n", more)
	}
}

func writeDuration(w io.Writer, d *OutlineDuration) {
	if d == nil {
		return
	}
	text := func(seconds float64) string { return Elapsed(time.Duration(seconds * float64(time.Second))) }
	expected := "about " + text(d.Least)
	if text(d.Most) != text(d.Least) {
		expected = text(d.Least) + " to " + text(d.Most)
	}
	fmt.Fprintf(w, "Expected duration: %s, going by %s.\n", expected, count(d.Runs, "earlier run"))
}
