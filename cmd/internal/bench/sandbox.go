package main

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	controlPlanes = 3
	podsPerNode   = 30
)

// An account is the sandbox's report, and what orchd took.
type account struct {
	cost
	Reboots, Cordoned, Violations []string
	Kubernetes                    struct{ Requests map[string]int }
	SSH                           struct {
		Logins     int
		RoundTrips int `json:"round_trips"`
	}
}

func (a account) requests() (total int) {
	for _, count := range a.Kubernetes.Requests {
		total += count
	}
	return total
}

func (a account) String() string {
	return fmt.Sprintf("%s, %d API requests, %d logins", a.cost, a.requests(), a.SSH.Logins)
}

func (b *bench) update(ctx context.Context) error     { return b.updateWith(ctx, "batch=10%") }
func (b *bench) updateAuto(ctx context.Context) error { return b.updateWith(ctx, "batch=auto") }

// updateWith rolls two simulated clusters, one ten times the other.
func (b *bench) updateWith(ctx context.Context, batch string) error {
	b.begin("update, %d pods a node, `%s`", podsPerNode, batch)
	updateOf := func(nodes int) func() (account, error) {
		return func() (account, error) {
			a, err := b.rehearse(ctx, nodes, nil, b.orchd("run", "update", batch))
			if err == nil && (len(a.Reboots) != nodes || len(a.Cordoned)+len(a.Violations) > 0) {
				err = fmt.Errorf("%d nodes had %d reboots, %d cordons left and the violations %q", nodes, len(a.Reboots), len(a.Cordoned), a.Violations)
			}
			return a, err
		}
	}
	accounts, err := medians(b.repeats, func(a account) time.Duration { return a.cpu }, updateOf(b.nodes), updateOf(growth*b.nodes))
	if err != nil {
		return err
	}
	small, large := accounts[0], accounts[1]
	b.note(fmt.Sprint(b.nodes, " nodes"), small.String())
	b.note(fmt.Sprint(growth*b.nodes, " nodes"), large.String())
	b.note("growth of CPU time", figure(ratio(large.cpu, small.cpu), "×"))
	b.note("growth of memory", figure(ratio(large.peakKiB, small.peakKiB), "×"))
	b.note("growth of API requests", figure(ratio(large.requests(), small.requests()), "×"))
	return nil
}

// status looks at a cluster that needs nothing. A tenth of it shows which requests depend on its size.
func (b *bench) status(ctx context.Context) error {
	b.begin("`status`, nothing to do")
	few := max(b.nodes/growth, controlPlanes+2)
	peers := []func() (account, error){b.statusOf(ctx, few, b.orchd("status")), b.statusOf(ctx, b.nodes, b.orchd("status"))}
	if b.release != "" {
		program, err := filepath.Abs(b.release)
		if err != nil {
			return err
		}
		peers = append(peers, b.statusOf(ctx, b.nodes, limited(program, "status")))
	}
	accounts, err := medians(b.repeats, account.elapsed, peers...)
	if err != nil {
		return err
	}
	describe := func(name string, a account) {
		b.note(fmt.Sprint(name, a.SSH.Logins, " nodes"), fmt.Sprintf("%s, %d SSH round trips", a, a.SSH.RoundTrips))
	}
	small, large := accounts[0], accounts[1]
	describe("", small)
	describe("", large)
	b.note("SSH round trips after login, for each further node", figure(ratio(large.SSH.RoundTrips-small.SSH.RoundTrips, b.nodes-few), ""))
	b.note("API requests for each further node", figure(ratio(large.requests()-small.requests(), b.nodes-few), ""))
	if b.release == "" {
		b.note("the first release", "not measured: give its orchd as -release")
		return nil
	}
	describe("the first release, ", accounts[2])
	b.note("time ÷ the first release's", figure(ratio(large.wall, accounts[2].wall), "×"))
	return nil
}

func (b *bench) statusOf(ctx context.Context, nodes int, command []string) func() (account, error) {
	return func() (account, error) {
		a, err := b.rehearse(ctx, nodes, []string{"--up-to-date", "*"}, command)
		if err == nil && a.SSH.Logins != nodes {
			err = fmt.Errorf("%d nodes had %d logins\n%s", nodes, a.SSH.Logins, endOf(b.path("output")))
		}
		return a, err
	}
}

// rehearse runs orchd once on a new sandbox. orchd is not the sandbox's child, since Linux would
// then count the sandbox's memory as its own.
func (b *bench) rehearse(ctx context.Context, nodes int, flags, command []string) (a account, err error) {
	box := exec.Command(filepath.Join(b.bin, "orchd-sandbox"), slices.Concat(flags, []string{
		"--workers", strconv.Itoa(nodes - controlPlanes), "--pods-per-node", strconv.Itoa(podsPerNode), "--report", b.path("report.json"),
		"--", "sh", "-c", `echo "$ORCHD_CONFIG" && cat`,
	})...)
	var complaints bytes.Buffer
	box.Stderr, box.Env = &complaints, append(os.Environ(), "GOMEMLIMIT=3500MiB")
	keepOpen, inErr := box.StdinPipe()
	stdout, outErr := box.StdoutPipe()
	if err := errors.Join(inErr, outErr, box.Start()); err != nil {
		return a, err
	}
	config, err := bufio.NewReader(stdout).ReadString('\n')
	if config = strings.TrimSpace(config); err == nil {
		err = allowSlowLogins(filepath.Join(filepath.Dir(config), "ssh_config"))
	}
	if err == nil {
		a.cost, err = b.measure(ctx, []string{"ORCHD_CONFIG=" + config}, command...)
	}
	if err := errors.Join(err, keepOpen.Close(), box.Wait()); err != nil {
		return a, fmt.Errorf("%w\n%s", err, &complaints)
	}
	report, err := os.ReadFile(b.path("report.json"))
	if err != nil {
		return a, err
	}
	err = json.Unmarshal(report, &a)
	return a, err
}

// allowSlowLogins is for thousands of hosts that share one machine's cores with orchd.
func allowSlowLogins(sshConfig string) error {
	file, err := os.OpenFile(sshConfig, os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return err
	}
	_, err = file.WriteString("  ConnectTimeout 120\n")
	return errors.Join(err, file.Close())
}
