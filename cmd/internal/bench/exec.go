package main

import (
	"context"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"time"
)

// exec runs one command on many hosts, beside the programs that do nothing else.
func (b *bench) exec(ctx context.Context) error {
	one := *b
	one.hosts, one.steps = 4*b.hosts, 1
	one.begin("one command on %d hosts", one.hosts)
	hosts := hostNames(one.hosts)
	stop, err := one.startHosts(ctx, hosts)
	defer stop()
	if err != nil {
		return err
	}
	if err := one.write(map[string]string{"orchd.yaml": plainConfig(hosts)}); err != nil {
		return err
	}
	var peers []time.Duration
	for _, peer := range execPeers(one.path("ssh_config"), hosts) {
		if _, err := exec.LookPath(peer.argv[0]); err != nil {
			one.note(peer.name, "not measured: install Debian's "+peer.debian)
			continue
		}
		took, err := one.commandsPeer(peer.name, one.repeats, func() (cost, error) { return one.measure(ctx, peer.env, peer.argv...) })
		if err != nil {
			return err
		}
		peers = append(peers, took)
	}
	orchd, err := one.commandsPeer("orchd", one.repeats, func() (cost, error) {
		return one.measure(ctx, nil, one.orchd("exec", "--config", "orchd.yaml", "*", "--", "sh", "-c", command)...)
	})
	if err == nil && len(peers) > 0 {
		one.note("orchd ÷ the fastest of them", figure(ratio(orchd, slices.Min(peers)), "×"))
	}
	return err
}

type execPeer struct {
	name, debian string
	env, argv    []string
}

// execPeers all work on as many hosts at once as orchd logs in to.
func execPeers(sshConfig string, hosts []string) []execPeer {
	fanout, list := strconv.Itoa(64), strings.Join(hosts, ",")
	return []execPeer{
		{"ClusterShell", "clustershell", nil, []string{"clush", "--nostdin", "-S", "-f", fanout, "-o", "-F " + sshConfig, "-w", list, command}},
		{"pdsh", "pdsh", []string{"PDSH_SSH_ARGS=-n -F " + sshConfig + " %h"}, []string{"pdsh", "-R", "ssh", "-S", "-f", fanout, "-w", list, command}},
		{"parallel-ssh", "pssh", nil, []string{"parallel-ssh", "-i", "-p", fanout, "-x", "-F " + sshConfig, "-H", strings.Join(hosts, " "), command}},
	}
}
