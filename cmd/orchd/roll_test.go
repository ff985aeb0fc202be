package main

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"orchd/cmd/internal/sandbox"
)

func TestAShortFileRollsWithEverySafeguard(t *testing.T) {
	a := newCluster(t, size(1, 2))
	a.write("motd", "Welcome to ${{ host.name }}\r\n")
	a.write("mine.yaml", `
extends: roll
let:
  due: ${{ 'worker' in host.roles }}
blocks:
  change:
    - file.managed: {path: /etc/motd, template: motd}
      id: motd
    - cmd.run: {argv: [logger, "${{ item }}"]}
      for_each: [one, two]
      onchanges: [motd]
    - cmd.run: {script: 'test "$(cat /etc/motd)" = "Welcome to $NAME"', env: {NAME: "${{ host.name }}"}}
`)
	a.orchd(0, "plan", "mine.yaml").says("etcd-health", "drains", "kube.validate")
	want := []string{
		"worker1 cordon", "worker1 one", "worker1 two", "worker1 uncordon",
		"worker2 cordon", "worker2 one", "worker2 two", "worker2 uncordon",
	}
	a.orchd(0, "run", "mine.yaml")
	if got := a.story(sandbox.EventCordon, sandbox.EventLog, sandbox.EventUncordon); !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))) {
		t.Errorf("got %q, want %q", got, want)
	}
	a.orchd(0, "run", "mine.yaml")
	if got := a.story(sandbox.EventLog); len(got) != 4 {
		t.Errorf("the file did not change again, but the steps that wait on it ran: %q", got)
	}
}

func TestARollNeedsTheClusterLock(t *testing.T) {
	a := newAdmin(t)
	a.orchd(2, "validate", a.write("local.yaml", "{extends: roll, lock: local}")).says("kube.cordon needs the cluster's lock")
	a.orchd(2, "validate", a.write("none.yaml", "{extends: roll, lock: none}")).says("kube.drain may disrupt a node")
}

func TestAFileCannotLoseASafeguardUnawares(t *testing.T) {
	a := newAdmin(t)
	for text, complaint := range map[string]string{
		"let: {windows: []}":                                          `"windows" is final`,
		"blocks: {node: [cmd.run: uptime]}":                           `"node" is final`,
		"steps: [cmd.run: uptime]":                                    "no state would run these steps",
		"let: {due: host.name == 'worker1'}":                          "must be true or false",
		"states: {warm: {cmd.local: date}, workers: {require: warm}}": `"workers" would no longer wait for "post-start-services"`,
	} {
		a.orchd(2, "validate", a.write("mine.yaml", "extends: roll\n"+text)).says(complaint)
	}
	a.orchd(0, "validate", a.write("mine.yaml", "extends: roll\nstates: {warm: {require: post-start-services, cmd.local: date}, workers: {require: warm}}"))
}

func TestRunHooks(t *testing.T) {
	a := newCluster(t, workersOnly, withConfig(`
hooks:
  pre-run: [cmd.local: echo pre >>said]
  post-run: [cmd.local: echo "post $ORCHD_RESULT" >>said]
  pre-drain: [cmd.local: test -e mended]
`))
	a.orchd(1, "run", "update")
	a.write("mended", "")
	a.orchd(0, "resume")
	a.orchd(0, "run", "update") // nothing is left to do
	said, err := os.ReadFile(filepath.Join(a.dir, "said"))
	if want := "pre\npost failed\npost ok\n"; string(said) != want || err != nil {
		t.Errorf("the hooks said %q, %v; want %q", said, err, want)
	}
}

func TestEveryExportOfEveryBuiltinIsValid(t *testing.T) {
	a := newAdmin(t)
	for _, name := range strings.Fields("roll update upgrade recreate join removal force-removal") {
		full, short := a.orchd(0, "export", name).neverSays("extends:"), a.orchd(0, "export", name, "--extend").says("extends: "+name)
		a.orchd(0, "validate", a.write("full.yaml", full.stdout.String()), a.write("short.yaml", short.stdout.String()))
	}
}
