package main

import (
	"context"
	_ "embed" // For the peers.
	"fmt"
	"os"
	"slices"
	"strings"
	"time"
)

var (
	//go:embed peers/roll.sh
	rollScript string
	//go:embed peers/roll.yaml
	rollPlaybook string
)

// roll reboots kubelab's nodes, one at a time.
func (b *bench) roll(ctx context.Context) error {
	b.begin("rolling reboot of %d nodes", len(b.labNodes))
	return b.withLab(ctx, "", func(l lab) error {
		if err := l.take(ctx); err != nil {
			return err
		}
		if err := l.rollByEach(ctx); err != nil {
			return err
		}
		return os.Remove(l.file("dirty"))
	})
}

// rollByEach has the peers take turns, since each begins with the pods where the one before left them.
func (l lab) rollByEach(ctx context.Context) error {
	sshConfig, onAdmin := l.file("admin/ssh_config"), []string{l.script, "run"}
	peer := func(name string, command []string) func() (cost, error) {
		return func() (cost, error) {
			return l.rollOnce(ctx, name, len(l.labNodes), func() (cost, error) { return l.measure(ctx, nil, slices.Concat(onAdmin, command)...) })
		}
	}
	const script, orchd = "a bare script", "orchd, with all its checks"
	costs, err := inTurns(l.repeats,
		peer(script, append([]string{"sh", "-c", rollScript, "sh", sshConfig}, l.labNodes...)),
		peer(orchd, l.orchd("run", "--config", "orchd.yaml", "update", "force=true", "--limit", "L@"+strings.Join(l.labNodes, ","))))
	if err != nil {
		return err
	}
	var times [2]time.Duration
	for i, name := range []string{script, orchd} {
		times[i] = middle(costs[i], cost.elapsed).wall
		l.note(name, fmt.Sprintf("%s (%s to %s)", seconds(times[i]), seconds(costs[i][0].wall), seconds(costs[i][l.repeats-1].wall)))
	}
	l.note("orchd ÷ the script", figure(ratio(times[1], times[0]), "×"))
	if l.lacksAnsible() {
		return nil
	}
	const playbook = "the script as an Ansible playbook"
	took, err := l.rollOnce(ctx, playbook, len(l.labNodes), func() (cost, error) {
		return l.playbook(ctx, rollPlaybook, sshConfig, l.labNodes, onAdmin...)
	})
	if err == nil {
		l.note(playbook, seconds(took.wall))
	}
	return err
}

// rollOnce runs a peer, which must make so many reboots and leave the cluster healthy.
func (l lab) rollOnce(ctx context.Context, name string, nodes int, run func() (cost, error)) (cost, error) {
	before := occurrences(l.file("power.log"), "\n")
	took, err := run()
	if err != nil {
		return took, err
	}
	if reboots := occurrences(l.file("power.log"), "\n") - before; reboots != nodes {
		return took, fmt.Errorf("%s made %d reboots\n%s", name, reboots, endOf(l.path("output")))
	}
	return took, l.awaitHealthy(ctx)
}
