package main

import (
	"context"
	_ "embed" // For the peers.
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"
)

//go:embed peers/commands.sh
var commandsScript string

// command starts a program, prints a line, and leaves proof that it ran.
const command = "uname && echo >>$HOME/ran"

// commands runs short commands on many hosts, each an sshd on loopback.
func (b *bench) commands(ctx context.Context) error {
	b.begin("%d hosts × %d commands", b.hosts, b.steps)
	hosts := hostNames(b.hosts)
	stop, err := b.startHosts(ctx, hosts)
	defer stop()
	if err != nil {
		return err
	}
	if err := b.write(map[string]string{
		"orchd.yaml":    plainConfig(hosts),
		"commands.yaml": "states:\n  all:\n    target: '*'\n    steps:\n" + strings.Repeat("      - cmd.run: "+command+"\n", b.steps),
	}); err != nil {
		return err
	}
	openSSH := func(name, how string) commandsPeer {
		return commandsPeer{name: name, run: func() (cost, error) {
			took, err := b.measure(ctx, nil, append([]string{"sh", "-c", commandsScript, "sh", how, strconv.Itoa(b.steps), command}, hosts...)...)
			return took, errors.Join(err, b.closeMasters())
		}}
	}
	took, err := b.compare(b.repeats,
		openSSH("the floor: one `ssh` a host, with no result per command", "floor"),
		openSSH("the same, with `setsid sh` for each command", "apart"),
		openSSH("multiplexed OpenSSH, a session a command", "multiplexed"),
		b.orchdPeer(ctx, "run", "--config", "orchd.yaml", "commands.yaml"))
	if err != nil {
		return err
	}
	floor, apart, multiplexed, orchd := took[0], took[1], took[2], took[3]
	b.note("orchd ÷ the floor", figure(ratio(orchd, floor), "×"))
	b.note("`setsid sh` ÷ the floor", figure(ratio(apart, floor), "×"))
	b.note("orchd ÷ multiplexed OpenSSH", figure(ratio(orchd, multiplexed), "×"))
	return b.commandsByAnsible(ctx, hosts, orchd)
}

func (b *bench) commandsByAnsible(ctx context.Context, hosts []string, orchd time.Duration) error {
	if b.lacksAnsible() {
		return nil
	}
	ansible := func(module string) commandsPeer {
		text := "- hosts: all\n  tasks:\n" + strings.Repeat("    - "+module+": "+command+"\n", b.steps)
		return commandsPeer{name: "Ansible's `" + module + "`", run: func() (cost, error) { return b.playbook(ctx, text, b.path("ssh_config"), hosts) }}
	}
	took, err := b.compare(1, ansible("raw"), ansible("shell"))
	if err == nil {
		b.note("Ansible's `shell` ÷ orchd", figure(ratio(took[1], orchd), "×"))
	}
	return err
}

// A commandsPeer must run every command once, and log in once a host.
type commandsPeer struct {
	name string
	run  func() (cost, error)
}

func (b *bench) orchdPeer(ctx context.Context, args ...string) commandsPeer {
	return commandsPeer{name: "orchd", run: func() (cost, error) { return b.measure(ctx, nil, b.orchd(args...)...) }}
}

// compare prints and returns the peers' times.
func (b *bench) compare(tries int, peers ...commandsPeer) (times []time.Duration, err error) {
	runs := make([]func() (cost, error), len(peers))
	for i, peer := range peers {
		runs[i] = b.checked(peer)
	}
	costs, err := medians(tries, cost.elapsed, runs...)
	for i, took := range costs {
		b.note(peers[i].name, fmt.Sprintf("%s, %d logins", seconds(took.wall), b.hosts))
		times = append(times, took.wall)
	}
	return times, err
}

// calm outlasts what orchd's shells do on the hosts once it has gone. Every peer gets it, since a machine that was idle starts slowly.
const calm = 7 * time.Second

func (b *bench) checked(peer commandsPeer) func() (cost, error) {
	return func() (cost, error) {
		time.Sleep(calm)
		before := b.logins()
		took, err := peer.run()
		logins, ran := b.logins()-before, occurrences(b.path("ran"), "\n")
		if err == nil && (logins != b.hosts || ran != b.hosts*b.steps) {
			err = fmt.Errorf("%s made %d logins and ran %d commands\n%s", peer.name, logins, ran, endOf(b.path("output")))
		}
		return took, errors.Join(err, os.RemoveAll(b.path("ran")))
	}
}

func hostNames(count int) []string {
	names := make([]string, count)
	for i := range names {
		names[i] = fmt.Sprint("host", i+1)
	}
	return names
}

// plainConfig is an orchd config for hosts that are in no cluster.
func plainConfig(hosts []string) string {
	return "kubernetes: false\nssh: {config: ssh_config, sudo: false}\nstate_dir: state\nhosts:\n  " +
		strings.Join(hosts, ": {address: 127.0.0.1}\n  ") + ": {address: 127.0.0.1}\n"
}
