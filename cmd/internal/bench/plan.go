package main

import (
	"context"
	"fmt"
	"strings"
)

// plan compiles and prints a plan in which every step has an expression that differs from host to host.
func (b *bench) plan(ctx context.Context) error {
	b.begin("`plan --offline`, %d steps", b.steps)
	var text strings.Builder
	text.WriteString("states:\n  all:\n    target: '*'\n    batch: 10%\n    steps:\n")
	for i := range b.steps {
		fmt.Fprintf(&text, "      - cmd.run: {script: 'echo \"$WORD\"', env: {WORD: \"${{ host.name + '-%d' }}\"}}\n", i)
	}
	planOf := func(hosts int) func() (cost, error) {
		return func() (cost, error) {
			if err := b.write(map[string]string{"steps.yaml": text.String(), "orchd.yaml": plainConfig(hostNames(hosts))}); err != nil {
				return cost{}, err
			}
			return b.measure(ctx, nil, b.orchd("plan", "--config", "orchd.yaml", "--offline", "steps.yaml")...)
		}
	}
	return b.growthOfTime("hosts", b.nodes, planOf)
}

// growthOfTime prints what some work takes for so many things, and for growth times as many.
func (b *bench) growthOfTime(things string, count int, work func(count int) func() (cost, error)) error {
	costs, err := medians(b.repeats, cost.elapsed, work(count), work(growth*count))
	if err != nil {
		return err
	}
	small, large := costs[0], costs[1]
	b.note(fmt.Sprint(count, " ", things), small.String())
	b.note(fmt.Sprint(growth*count, " ", things), large.String())
	b.note("growth of time", figure(ratio(large.wall, small.wall), "×"))
	return nil
}
