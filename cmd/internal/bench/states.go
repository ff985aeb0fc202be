package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
)

// states runs many states that need nothing of each other, and so shows the scheduler's own cost.
func (b *bench) states(ctx context.Context) error {
	b.begin("independent states")
	return b.growthOfTime("states", 3*b.hosts, func(count int) func() (cost, error) {
		var text strings.Builder
		text.WriteString("states:\n")
		for i := range count {
			fmt.Fprintf(&text, "  state%d: {cmd.local: 'true'}\n", i)
		}
		files := map[string]string{"states.yaml": text.String(), "orchd.yaml": "kubernetes: false\nstate_dir: state\n"}
		return func() (cost, error) {
			if err := errors.Join(b.write(files), os.RemoveAll(b.path("state"))); err != nil {
				return cost{}, err
			}
			return b.measure(ctx, nil, b.orchd("run", "--config", "orchd.yaml", "states.yaml")...)
		}
	})
}
