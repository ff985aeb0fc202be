package main

import (
	"bufio"
	"bytes"
	"cmp"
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
	small, err := b.updateOf(ctx, b.nodes, batch)
	if err != nil {
		return err
	}
	large, err := b.updateOf(ctx, growth*b.nodes, batch)
	if err != nil {
		return err
	}
	b.note("growth of CPU time", figure(ratio(large.cpu, small.cpu), "×"))
	b.note("growth of memory", figure(ratio(large.peakKiB, small.peakKiB), "×"))
	b.note("growth of API requests", figure(ratio(large.requests(), small.requests()), "×"))
	return nil
}

// updateOf returns the update whose CPU time is in the middle.
func (b *bench) updateOf(ctx context.Context, nodes int, batch string) (account, error) {
	accounts := make([]account, b.repeats)
	for i := range accounts {
		a, err := b.rehearse(ctx, nodes, nil, b.orchd("run", "update", batch))
		if err != nil {
			return a, err
		}
		if len(a.Reboots) != nodes || len(a.Cordoned)+len(a.Violations) > 0 {
			return a, fmt.Errorf("%d nodes had %d reboots, %d cordons left and the violations %q", nodes, len(a.Reboots), len(a.Cordoned), a.Violations)
		}
		accounts[i] = a
	}
	slices.SortFunc(accounts, func(a, b account) int { return cmp.Compare(a.cpu, b.cpu) })
	b.note(fmt.Sprint(nodes, " nodes"), accounts[b.repeats/2].String())
	return accounts[b.repeats/2], nil
}

// status looks at a cluster that needs nothing. A tenth of it shows which requests depend on its size.
func (b *bench) status(ctx context.Context) error {
	b.begin("`status`, nothing to do")
	var accounts []account
	for _, nodes := range []int{max(b.nodes/growth, controlPlanes+2), b.nodes} {
		a, err := b.statusOf(ctx, fmt.Sprint(nodes, " nodes"), nodes, b.orchd("status"))
		if err != nil {
			return err
		}
		accounts = append(accounts, a)
	}
	small, large := accounts[0], accounts[1]
	more := large.SSH.Logins - small.SSH.Logins
	b.note("SSH round trips after login, for each further node", figure(ratio(large.SSH.RoundTrips-small.SSH.RoundTrips, more), ""))
	b.note("API requests for each further node", figure(ratio(large.requests()-small.requests(), more), ""))
	if b.release == "" {
		b.note("the first release", "not measured: give its orchd as -release")
		return nil
	}
	program, err := filepath.Abs(b.release)
	if err != nil {
		return err
	}
	released, err := b.statusOf(ctx, fmt.Sprint("the first release, ", b.nodes, " nodes"), b.nodes, limited(program, "status"))
	if err == nil {
		b.note("time ÷ the first release's", figure(ratio(large.wall, released.wall), "×"))
	}
	return err
}

// statusOf prints the try whose time is in the middle.
func (b *bench) statusOf(ctx context.Context, name string, nodes int, command []string) (account, error) {
	accounts := make([]account, b.repeats)
	for i := range accounts {
		a, err := b.rehearse(ctx, nodes, []string{"--up-to-date", "*"}, command)
		if err != nil {
			return a, err
		}
		if a.SSH.Logins != nodes {
			return a, fmt.Errorf("%d nodes had %d logins\n%s", nodes, a.SSH.Logins, endOf(b.path("output")))
		}
		accounts[i] = a
	}
	slices.SortFunc(accounts, func(a, b account) int { return cmp.Compare(a.wall, b.wall) })
	middle := accounts[b.repeats/2]
	b.note(name, fmt.Sprintf("%s, %d SSH round trips", middle, middle.SSH.RoundTrips))
	return middle, nil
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
