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
	peers := []struct {
		name    string
		command []string
		times   []time.Duration
	}{
		{name: "a bare script", command: append([]string{"sh", "-c", rollScript, "sh", sshConfig}, l.labNodes...)},
		{name: "orchd, with all its checks", command: l.orchd("run", "--config", "orchd.yaml", "update", "force=true", "--limit", "L@"+strings.Join(l.labNodes, ","))},
	}
	for turn := range l.repeats * len(peers) {
		peer := &peers[turn%len(peers)]
		took, err := l.rollOnce(ctx, peer.name, len(l.labNodes), func() (cost, error) {
			return l.measure(ctx, nil, slices.Concat(onAdmin, peer.command)...)
		})
		if err != nil {
			return err
		}
		peer.times = append(peer.times, took.wall)
	}
	for _, peer := range peers {
		slices.Sort(peer.times)
		l.note(peer.name, fmt.Sprintf("%s (%s to %s)", seconds(peer.times[l.repeats/2]), seconds(peer.times[0]), seconds(peer.times[l.repeats-1])))
	}
	l.note("orchd ÷ the script", figure(ratio(peers[1].times[l.repeats/2], peers[0].times[l.repeats/2]), "×"))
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
