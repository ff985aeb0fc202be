package main

import (
	"context"
	_ "embed" // For the peer.
	"fmt"
	"strings"
	"time"
)

//go:embed peers/upgrade.sh
var upgradeScript string

const newestRelease = "1.34.3"

// upgrade takes the default lab up by one minor version.
func (b *bench) upgrade(ctx context.Context) error {
	b.begin("upgrade of %d nodes from 1.33.4 to %s", len(fullSizes.labNodes), newestRelease)
	return b.withLab(ctx, "", func(l lab) error {
		script, err := l.upgradePeer(ctx, "kubeadm's documented steps as a script",
			append([]string{"sh", "-c", upgradeScript, "sh", l.file("admin/ssh_config"), newestRelease}, fullSizes.labNodes...))
		if err != nil {
			return err
		}
		orchd, err := l.upgradePeer(ctx, "orchd, with all its checks", l.upgradeTo(newestRelease))
		if err == nil {
			l.note("orchd ÷ the script", figure(ratio(orchd, script), "×"))
		}
		return err
	})
}

// chain takes an old lab up by three.
func (b *bench) chain(ctx context.Context) error {
	const from = "1.31.4"
	b.begin("upgrade of %d nodes from %s to %s", len(fullSizes.labNodes), from, newestRelease)
	return b.withLab(ctx, from, func(l lab) error {
		chain, err := l.upgradePeer(ctx, "one chain", l.upgradeTo(newestRelease, "chain=true"))
		if err != nil {
			return err
		}
		singles, err := l.upgradePeer(ctx, "three single upgrades", l.upgradeTo("1.32.3"), l.upgradeTo("1.33.4"), l.upgradeTo(newestRelease))
		if err == nil {
			l.note("the chain ÷ the single upgrades", figure(ratio(chain, singles), "×"))
		}
		return err
	})
}

func (l lab) upgradeTo(version string, more ...string) []string {
	return l.orchd(append([]string{"run", "--config", "orchd.yaml", "upgrade", "version=" + version}, more...)...)
}

// upgradePeer prints the time of its commands on a fresh cluster, which they must leave healthy and at the newest release.
func (l lab) upgradePeer(ctx context.Context, name string, commands ...[]string) (took time.Duration, err error) {
	if err := l.take(ctx); err != nil {
		return 0, err
	}
	for _, command := range commands {
		cost, err := l.measure(ctx, nil, append([]string{l.script, "run"}, command...)...)
		if err != nil {
			return 0, err
		}
		took += cost.wall
	}
	_, err = l.measure(ctx, nil, l.script, "run", "kubectl", "wait", "nodes", "--all", "--for", "jsonpath={.status.nodeInfo.kubeletVersion}=v"+newestRelease)
	if err != nil {
		return 0, fmt.Errorf("after %s: %w", strings.ToLower(name), err)
	}
	l.note(name, seconds(took))
	return took, l.awaitHealthy(ctx)
}
