package main

import (
	"context"
	_ "embed" // For the peers.
	"fmt"
	"os"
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

func (l lab) rollByEach(ctx context.Context) error {
	sshConfig, onAdmin := l.file("admin/ssh_config"), []string{l.script, "run"}
	script, err := l.rollPeer(ctx, "a bare script", func() (cost, error) {
		return l.measure(ctx, nil, append(append(onAdmin, "sh", "-c", rollScript, "sh", sshConfig), l.labNodes...)...)
	})
	if err != nil {
		return err
	}
	orchd, err := l.rollPeer(ctx, "orchd, with all its checks", func() (cost, error) {
		update := l.orchd("run", "--config", "orchd.yaml", "update", "force=true", "--limit", "L@"+strings.Join(l.labNodes, ","))
		return l.measure(ctx, nil, append(onAdmin, update...)...)
	})
	if err != nil {
		return err
	}
	l.note("orchd ÷ the script", figure(ratio(orchd, script), "×"))
	if l.lacksAnsible() {
		return nil
	}
	_, err = l.rollPeer(ctx, "the script as an Ansible playbook", func() (cost, error) {
		return l.playbook(ctx, rollPlaybook, sshConfig, l.labNodes, onAdmin...)
	})
	return err
}

// rollPeer prints a peer's time. It must reboot as many times as there are nodes, and leave the cluster healthy.
func (l lab) rollPeer(ctx context.Context, name string, run func() (cost, error)) (time.Duration, error) {
	before := occurrences(l.file("power.log"), "\n")
	took, err := run()
	if err != nil {
		return 0, err
	}
	if reboots := occurrences(l.file("power.log"), "\n") - before; reboots != len(l.labNodes) {
		return 0, fmt.Errorf("%s made %d reboots\n%s", name, reboots, endOf(l.path("output")))
	}
	l.note(name, seconds(took.wall))
	return took.wall, l.awaitHealthy(ctx)
}
