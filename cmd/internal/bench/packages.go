package main

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"

	"orchd/cmd/internal/lab/mirror"
)

const (
	payloadBytes = 6 << 20
	downloadTime = 30
)

var labWorkers = []string{"worker1", "worker2", "worker3"}

// packages upgrades one package from a slow mirror on each worker, and takes the time for which the worker is cordoned.
func (b *bench) packages(ctx context.Context) error {
	b.begin("a worker's time cordoned, with a download of %d s", downloadTime)
	return b.withLab(ctx, "", func(l lab) error {
		if err := l.take(ctx); err != nil {
			return err
		}
		stop, err := l.startMirror(ctx)
		defer stop()
		if err != nil {
			return err
		}
		script, err := l.packagesPeer(ctx, "drain, `apt-get upgrade`, reboot", slices.Concat(
			[]string{"env", "CHANGE=apt-get -qq update; apt-get -qq -y upgrade", "sh", "-c", rollScript, "sh", l.file("admin/ssh_config")}, labWorkers))
		if err != nil {
			return err
		}
		orchd, err := l.packagesPeer(ctx, "orchd, with all its checks",
			l.orchd("run", "--config", "orchd.yaml", "update", "packages=true", "--limit", "L@"+strings.Join(labWorkers, ",")))
		if err == nil {
			l.note("orchd ÷ the script", figure(ratio(orchd, script), "×"))
		}
		return err
	})
}

// serveMirror is this program's work where startMirror has started it.
func serveMirror(dir string) error {
	server := http.Server{Addr: mirror.Address, Handler: mirror.Mirror(dir).Handler(payloadBytes / downloadTime), ReadHeaderTimeout: time.Minute}
	return server.ListenAndServe()
}

// startMirror offers two versions of one package. The caller calls stop even after an error.
func (l lab) startMirror(ctx context.Context) (stop func(), err error) {
	self, err := os.Executable()
	dir := mirror.Mirror(l.path("mirror"))
	err = errors.Join(err, os.Mkdir(string(dir), 0o700), dir.Publish("payload", "1", payloadBytes), dir.Publish("payload", "2", payloadBytes))
	if err != nil {
		return func() {}, err
	}
	server := exec.Command(l.script, "run", self, "-mirror", string(dir))
	if stop, err = startGroup(server); err != nil {
		return stop, err
	}
	return stop, await(ctx, 10*time.Second, time.Second, func() error { return l.onWorkers(ctx, mirror.AddSource) })
}

// startGroup starts a command with a process group of its own, which stop ends.
func startGroup(cmd *exec.Cmd) (stop func(), err error) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := cmd.Start(); err != nil {
		return func() {}, err
	}
	return func() {
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) // It may have ended already.
		_ = cmd.Wait()
	}, nil
}

func (l lab) onWorkers(ctx context.Context, script string) (err error) {
	for _, worker := range labWorkers {
		_, failure := l.measure(ctx, nil, "sh", "-c", `"$0" on "$1" sh -ec "$2" <mirror/payload_1_all.deb`, l.script, worker, script)
		err = errors.Join(err, failure)
	}
	return err
}

// packagesPeer prints the median of the workers' times. Each begins with the old version and an empty cache, and must end with the new.
func (l lab) packagesPeer(ctx context.Context, name string, command []string) (time.Duration, error) {
	if err := l.onWorkers(ctx, "cat >/tmp/old.deb; dpkg -i /tmp/old.deb; apt-get clean"); err != nil {
		return 0, err
	}
	stop, err := l.watchCordons()
	if err != nil {
		return 0, err
	}
	took, err := l.rollOnce(ctx, name, len(labWorkers), func() (cost, error) {
		return l.measure(ctx, nil, append([]string{l.script, "run"}, command...)...)
	})
	cordoned := stop()
	if err := cmp.Or(err, l.onWorkers(ctx, `[ "$(dpkg-query -W -f '${Version}' payload)" = 2 ]`)); err != nil {
		return 0, err
	}
	if len(cordoned) != len(labWorkers) {
		return 0, fmt.Errorf("%s was seen to cordon and uncordon %d times", name, len(cordoned))
	}
	slices.Sort(cordoned)
	l.note(name, fmt.Sprintf("%s; %s for all %d", seconds(cordoned[len(cordoned)/2]), seconds(took.wall), len(labWorkers)))
	return cordoned[len(cordoned)/2], nil
}

// watchCordons takes each cordon's time from the API, the same way for every peer.
func (l lab) watchCordons() (stop func() []time.Duration, err error) {
	watch := exec.Command(l.script, "run", "kubectl", "get", "nodes", "--watch", "-o", `jsonpath={.metadata.name} {.spec.unschedulable}{"\n"}`)
	lines, err := watch.StdoutPipe()
	if err != nil {
		return nil, err
	}
	end, err := startGroup(watch)
	found := make(chan []time.Duration, 1)
	go func() {
		var times []time.Duration
		since := map[string]time.Time{}
		for scanner := bufio.NewScanner(lines); scanner.Scan(); {
			node, cordoned, _ := strings.Cut(scanner.Text(), " ")
			if began, was := since[node]; was && cordoned == "" {
				times = append(times, time.Since(began))
				delete(since, node)
			} else if !was && cordoned != "" {
				since[node] = time.Now()
			}
		}
		found <- times
	}()
	return func() []time.Duration { end(); return <-found }, err
}
