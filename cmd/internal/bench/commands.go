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
	openSSH := func(how string) func() (cost, error) {
		return func() (cost, error) {
			took, err := b.measure(ctx, nil, append([]string{"sh", "-c", commandsScript, "sh", how, strconv.Itoa(b.steps), command}, hosts...)...)
			return took, errors.Join(err, b.closeMasters())
		}
	}
	floor, err := b.commandsPeer("the floor: one `ssh` a host, with no result per command", b.repeats, openSSH("floor"))
	if err != nil {
		return err
	}
	multiplexed, err := b.commandsPeer("multiplexed OpenSSH, a session a command", b.repeats, openSSH("multiplexed"))
	if err != nil {
		return err
	}
	orchd, err := b.commandsPeer("orchd", b.repeats, func() (cost, error) {
		return b.measure(ctx, nil, b.orchd("run", "--config", "orchd.yaml", "commands.yaml")...)
	})
	if err != nil {
		return err
	}
	b.note("orchd ÷ the floor", figure(ratio(orchd, floor), "×"))
	b.note("orchd ÷ multiplexed OpenSSH", figure(ratio(orchd, multiplexed), "×"))
	return b.commandsByAnsible(ctx, hosts, orchd)
}

func (b *bench) commandsByAnsible(ctx context.Context, hosts []string, orchd time.Duration) (err error) {
	if b.lacksAnsible() {
		return nil
	}
	took := map[string]time.Duration{}
	for _, module := range []string{"raw", "shell"} {
		text := "- hosts: all\n  tasks:\n" + strings.Repeat("    - "+module+": "+command+"\n", b.steps)
		took[module], err = b.commandsPeer("Ansible's `"+module+"`", 1, func() (cost, error) {
			return b.playbook(ctx, text, b.path("ssh_config"), hosts)
		})
		if err != nil {
			return err
		}
	}
	b.note("Ansible's `shell` ÷ orchd", figure(ratio(took["shell"], orchd), "×"))
	return nil
}

// commandsPeer prints a peer's time. It must run every command once, and log in once a host.
func (b *bench) commandsPeer(name string, tries int, run func() (cost, error)) (time.Duration, error) {
	took, err := median(tries, func() (cost, error) {
		before := b.logins()
		took, err := run()
		logins, ran := b.logins()-before, occurrences(b.path("ran"), "\n")
		if err == nil && (logins != b.hosts || ran != b.hosts*b.steps) {
			err = fmt.Errorf("%s made %d logins and ran %d commands\n%s", name, logins, ran, endOf(b.path("output")))
		}
		return took, errors.Join(err, os.RemoveAll(b.path("ran")))
	})
	if err == nil {
		b.note(name, fmt.Sprintf("%s, %d logins", seconds(took.wall), b.hosts))
	}
	return took.wall, err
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
