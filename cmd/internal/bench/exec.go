package main

import (
	"context"
	"fmt"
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
	peers := []commandsPeer{one.orchdPeer(ctx, "exec", "--config", "orchd.yaml", "*", "--", "sh", "-c", command)}
	for _, tool := range execTools(one.path("ssh_config"), hosts) {
		if _, err := exec.LookPath(tool.argv[0]); err != nil {
			one.note(tool.name, "not measured: install Debian's "+tool.debian)
			continue
		}
		peer, err := one.atBestFanout(ctx, tool)
		if err != nil {
			return err
		}
		peers = append(peers, peer)
	}
	took, err := one.compare(one.repeats, peers...)
	if err == nil && len(took) > 1 {
		one.note("orchd ÷ the fastest of them", figure(ratio(took[0], slices.Min(took[1:])), "×"))
	}
	return err
}

// An execTool's argv lacks the number of hosts at once, which follows its flag fanout.
type execTool struct {
	name, debian, fanout string
	env, argv            []string
}

func execTools(sshConfig string, hosts []string) []execTool {
	list := strings.Join(hosts, ",")
	return []execTool{
		{"ClusterShell", "clustershell", "-f", nil, []string{"clush", "--nostdin", "-S", "-o", "-F " + sshConfig, "-w", list, command}},
		{"pdsh", "pdsh", "-f", []string{"PDSH_SSH_ARGS=-n -F " + sshConfig + " %h"}, []string{"pdsh", "-R", "ssh", "-S", "-w", list, command}},
		{"parallel-ssh", "pssh", "-p", nil, []string{"parallel-ssh", "-i", "-x", "-F " + sshConfig, "-H", strings.Join(hosts, " "), command}},
	}
}

// atBestFanout tries the tool once with each of a few numbers of hosts at once.
func (b *bench) atBestFanout(ctx context.Context, tool execTool) (best commandsPeer, err error) {
	var least time.Duration
	for _, fanout := range []int{4, 16, 64, 200} {
		argv := slices.Insert(slices.Clone(tool.argv), 1, tool.fanout, strconv.Itoa(fanout))
		peer := commandsPeer{name: fmt.Sprintf("%s, %d at once", tool.name, fanout), run: func() (cost, error) { return b.measure(ctx, tool.env, argv...) }}
		took, err := b.checked(peer)()
		if err != nil {
			return best, err
		}
		if least == 0 || took.wall < least {
			best, least = peer, took.wall
		}
	}
	return best, nil
}
