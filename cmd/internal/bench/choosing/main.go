// Command choosing compares batch=auto with fixed batches in name order, on sandboxes of 200 workers.
package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
)

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "choosing:", err)
		os.Exit(1)
	}
}

func run() error {
	orchd := flag.String("orchd", "bin/orchd", "the binary to measure")
	seeds := flag.Uint64("seeds", 3, "how many clusters to draw of each mix")
	first := flag.Uint64("first-seed", 1, "the seed of the first of them")
	only := flag.String("mix", "", "measure only this mix: stateless, stateful or unbudgeted")
	chosen := flag.String("batch", strings.Join(ways, ","), "the ways to roll; flat is auto with no canary and no zones")
	parallel := flag.Int("parallel", 3, "how many rolls run at once; those of batch=1 come last, all together")
	limit := flag.Duration("limit", 5*time.Minute, "stop a roll of batch=1 after this long, and extrapolate; 0 lets it finish")
	flag.Parse()

	for way := range strings.SplitSeq(*chosen, ",") {
		if !slices.Contains(ways, way) {
			return fmt.Errorf("-batch takes %s, not %q", strings.Join(ways, ", "), way)
		}
	}
	// The ways of one cluster begin side by side, and so under a like load.
	var trials, serials []*trial
	for _, m := range mixes {
		if *only != "" && *only != m.name {
			continue
		}
		for seed := range *seeds {
			for way := range strings.SplitSeq(*chosen, ",") {
				if t := (&trial{mix: m, seed: *first + seed, way: way}); way == serial {
					serials = append(serials, t)
				} else {
					trials = append(trials, t)
				}
			}
		}
	}
	if len(trials)+len(serials) == 0 || *parallel < 1 {
		return errors.New("nothing to measure: look at -mix, -seeds and -parallel")
	}
	if err := runAll(trials, *orchd, *parallel, *limit); err != nil {
		return err
	}
	// These are nearly idle, so they can all run at once.
	if err := runAll(serials, *orchd, len(serials), *limit); err != nil {
		return err
	}
	return report(append(trials, serials...))
}

func runAll(trials []*trial, orchd string, parallel int, limit time.Duration) error {
	// Rolls that began together would all ask for the CPU in the same instants.
	const stagger = 3500 * time.Millisecond
	var group errgroup.Group
	group.SetLimit(parallel)
	for i, t := range trials {
		group.Go(func() error { return t.run(orchd, limit) })
		fmt.Fprintf(os.Stderr, "choosing: began %s, seed %d, %s (%d of %d)\n", t.mix.name, t.seed, t.way, i+1, len(trials))
		time.Sleep(stagger)
	}
	return group.Wait()
}

func report(trials []*trial) error {
	fmt.Println("| mix | seed | batch | total | lower bound | ÷ bound | cordoned, waiting on a budget | evictions a pod | speed against 20% | pods a worker, before | after | violations |")
	fmt.Println("|---|---|---|---|---|---|---|---|---|---|---|---|")
	var violations []string
	for _, t := range trials {
		fmt.Printf("| %s | %d | %s | %s | %s | %s | %s | %d |\n", t.mix.name, t.seed, t.way, t.figures(), t.againstBatches(trials), t.before, t.after, len(t.violations))
		violations = append(violations, t.violations...)
	}
	if len(violations) > 0 {
		return fmt.Errorf("the sandbox saw harm done: %s", strings.Join(violations, "; "))
	}
	return nil
}

func (t *trial) againstBatches(trials []*trial) string {
	for _, other := range trials {
		if other.way == batches && (t.way == auto || t.way == flat) && other.mix.name == t.mix.name && other.seed == t.seed {
			return fmt.Sprintf("%.2f", float64(other.took)/float64(t.took))
		}
	}
	return ""
}

func (t *trial) figures() string {
	if t.finished < workers {
		scale := workers / float64(t.finished)
		return fmt.Sprintf("about %.0f s, from %d nodes | %.0f s | | %.0f s so far | ",
			t.took.Seconds()*scale, t.finished, t.bound.Seconds(), t.waited.Seconds())
	}
	return fmt.Sprintf("%.1f s | %.0f s | %.2f | %.0f s | %.2f",
		t.took.Seconds(), t.bound.Seconds(), float64(t.took)/float64(t.bound), t.waited.Seconds(), t.evictionsPerPod)
}
