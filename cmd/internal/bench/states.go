package main

import (
	"context"
	"fmt"
	"os"
	"strings"
)

// states runs many states that need nothing of each other, and so shows the scheduler's own cost.
func (b *bench) states(ctx context.Context) error {
	b.begin("independent states")
	var costs []cost
	for _, count := range []int{3 * b.hosts, growth * 3 * b.hosts} {
		var text strings.Builder
		text.WriteString("states:\n")
		for i := range count {
			fmt.Fprintf(&text, "  state%d: {cmd.local: 'true'}\n", i)
		}
		if err := b.write(map[string]string{"states.yaml": text.String(), "orchd.yaml": "kubernetes: false\nstate_dir: state\n"}); err != nil {
			return err
		}
		took, err := median(b.repeats, func() (cost, error) {
			if err := os.RemoveAll(b.path("state")); err != nil {
				return cost{}, err
			}
			return b.measure(ctx, nil, b.orchd("run", "--config", "orchd.yaml", "states.yaml")...)
		})
		if err != nil {
			return err
		}
		b.note(fmt.Sprint(count, " states"), took.String())
		costs = append(costs, took)
	}
	b.note("growth of time", figure(ratio(costs[1].wall, costs[0].wall), "×"))
	return nil
}
