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
	var costs []cost
	for _, hosts := range []int{b.nodes, growth * b.nodes} {
		if err := b.write(map[string]string{"steps.yaml": text.String(), "orchd.yaml": plainConfig(hostNames(hosts))}); err != nil {
			return err
		}
		took, err := median(b.repeats, func() (cost, error) {
			return b.measure(ctx, nil, b.orchd("plan", "--config", "orchd.yaml", "--offline", "steps.yaml")...)
		})
		if err != nil {
			return err
		}
		b.note(fmt.Sprint(hosts, " hosts"), took.String())
		costs = append(costs, took)
	}
	small, large := costs[0], costs[1]
	b.note("growth of time", figure(ratio(large.wall, small.wall), "×"))
	return nil
}
