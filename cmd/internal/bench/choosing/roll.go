package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"orchd/cmd/internal/sandbox"
	"orchd/cmd/internal/sandbox/kubesim"
)

// The ways to roll.
const (
	auto = "auto"
	// flat is auto on the terms of the fixed batches: with no canary, and no regard for zones.
	flat    = "flat"
	batches = "20%"
	serial  = "1"
)

var ways = []string{auto, flat, batches, serial}

// webPods is how many pods the sandbox has before any app is added.
const webPods = 3

// A trial is one roll of one cluster.
type trial struct {
	mix  mix
	seed uint64
	way  string

	bound, took, waited time.Duration
	evictionsPerPod     float64
	finished            int
	violations          []string
	before, after       balance
}

func (t *trial) run(orchd string, limit time.Duration) error {
	options := sandbox.DefaultOptions()
	options.ControlPlanes, options.Workers, options.Zones, options.UpToDate = 1, workers, zones, []string{"cp1"}
	options.RebootTime, options.PodStart, options.PodStop = rebootTime, podStart, podStop
	options.PodsPerNode, options.Apps = 0, t.mix.draw(t.seed)
	cluster, err := sandbox.Start(options)
	if err != nil {
		return err
	}
	defer cluster.Close()
	first := cluster.Report().Kubernetes
	args := []string{"update", "batch=auto"}
	switch t.way {
	case flat:
		args = append(args, "canary=false", "topology=")
	case batches, serial:
		args = []string{filepath.Join(filepath.Dir(cluster.ConfigPath()), "baseline.yaml")}
		if err := os.WriteFile(args[0], []byte(baseline(t.way)), 0o600); err != nil {
			return err
		}
	}
	ctx := context.Background()
	if t.way == serial && limit > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, limit)
		defer cancel()
	}
	command := exec.CommandContext(ctx, orchd, append([]string{"--config", cluster.ConfigPath(), "run", "--yes"}, args...)...)
	if output, err := command.CombinedOutput(); err != nil && ctx.Err() == nil {
		return fmt.Errorf("%s, seed %d, batch=%s: %w\n%s", t.mix.name, t.seed, t.way, err, output[max(0, len(output)-2000):])
	}
	last := cluster.Report()
	t.measure(last, options.Apps)
	t.before = balanceBefore(options.Apps)
	t.after = balanceAfter(t.before, first, last.Kubernetes)
	return nil
}

// measure takes every figure from the sandbox's account, and none from orchd.
func (t *trial) measure(report sandbox.Report, apps []kubesim.App) {
	var began time.Time
	for _, event := range report.Events {
		switch {
		case event.Kind == sandbox.EventCordon && began.IsZero():
			began = event.Time
		case event.Kind == sandbox.EventUncordon:
			t.took = event.Time.Sub(began)
			t.finished++
		}
	}
	pods := webPods
	for _, app := range apps {
		pods += len(app.Nodes)
	}
	if t.bound = flatBound(apps); t.way == auto {
		t.bound = zonedBound(apps)
	}
	t.waited, t.violations = report.Kubernetes.BudgetWait, report.Violations
	t.evictionsPerPod = float64(report.Kubernetes.Evictions) / float64(pods)
}

// baseline is an orchestration that takes the workers in name order, and ends each batch before the next begins.
func baseline(way string) string {
	const steps = "steps: [kube.cordon: {}, kube.drain: {}, host.reboot: {}, kube.validate: {}, kube.uncordon: {}]"
	size := ceiling
	if way == serial {
		size = 1
	}
	names := make([]string, workers)
	for i := range names {
		names[i] = workerName(i)
	}
	slices.Sort(names)
	var text strings.Builder
	text.WriteString("states:\n")
	previous := ""
	for batch := range slices.Chunk(names, size) {
		fmt.Fprintf(&text, "  %s: {require: [%s], target: 'L@%s', %s}\n", batch[0], previous, strings.Join(batch, ","), steps)
		previous = batch[0]
	}
	return text.String()
}
