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

// update rolls two simulated clusters, one ten times the other.
func (b *bench) update(ctx context.Context) error {
	b.begin("update, %d pods a node, `batch=10%%`", podsPerNode)
	// A short run varies by a tenth, which would all show in the growth.
	small, err := b.updateOf(ctx, b.nodes, repeats)
	if err != nil {
		return err
	}
	large, err := b.updateOf(ctx, growth*b.nodes, 1)
	if err != nil {
		return err
	}
	b.note("growth of CPU time", figure(ratio(large.cpu, small.cpu), "×"))
	b.note("growth of memory", figure(ratio(large.peakKiB, small.peakKiB), "×"))
	b.note("growth of API requests", figure(ratio(large.requests(), small.requests()), "×"))
	return nil
}

// updateOf returns the one of so many updates whose CPU time is in the middle.
func (b *bench) updateOf(ctx context.Context, nodes, tries int) (account, error) {
	accounts := make([]account, tries)
	for i := range accounts {
		a, err := b.rehearse(ctx, nodes, nil, "run", "update", "batch=10%")
		if err != nil {
			return a, err
		}
		if len(a.Reboots) != nodes || len(a.Cordoned)+len(a.Violations) > 0 {
			return a, fmt.Errorf("%d nodes had %d reboots, %d cordons left and the violations %q", nodes, len(a.Reboots), len(a.Cordoned), a.Violations)
		}
		accounts[i] = a
	}
	slices.SortFunc(accounts, func(a, b account) int { return cmp.Compare(a.cpu, b.cpu) })
	b.note(fmt.Sprint(nodes, " nodes"), accounts[tries/2].String())
	return accounts[tries/2], nil
}

// status looks at a cluster that needs nothing. A tenth of it shows which requests depend on its size.
func (b *bench) status(ctx context.Context) error {
	b.begin("`status`, nothing to do")
	var accounts []account
	for _, nodes := range []int{max(b.nodes/growth, controlPlanes+2), b.nodes} {
		a, err := b.rehearse(ctx, nodes, []string{"--up-to-date", "*"}, "status")
		if err != nil {
			return err
		}
		if a.SSH.Logins != nodes {
			return fmt.Errorf("%d nodes had %d logins\n%s", nodes, a.SSH.Logins, endOf(b.path("output")))
		}
		b.note(fmt.Sprint(nodes, " nodes"), fmt.Sprintf("%s, %d SSH round trips", a, a.SSH.RoundTrips))
		accounts = append(accounts, a)
	}
	small, large := accounts[0], accounts[1]
	more := large.SSH.Logins - small.SSH.Logins
	b.note("SSH round trips after login, for each further node", figure(ratio(large.SSH.RoundTrips-small.SSH.RoundTrips, more), ""))
	b.note("API requests for each further node", figure(ratio(large.requests()-small.requests(), more), ""))
	return nil
}

// rehearse runs orchd once on a new sandbox. orchd is not the sandbox's child, since Linux would
// then count the sandbox's memory as its own.
func (b *bench) rehearse(ctx context.Context, nodes int, flags []string, args ...string) (a account, err error) {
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
		a.cost, err = b.measure(ctx, []string{"ORCHD_CONFIG=" + config}, b.orchd(args...)...)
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
