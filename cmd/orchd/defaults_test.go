package main

import (
	"bytes"
	"os"
	"testing"
)

const greet = `params: {word: {default: plain}, names: {type: list, default: []}, count: {type: int, required: true}}
states:
  s:
    target: "*"
    steps:
      - cmd.run: test -e /etc/open
      - cmd.run: {argv: [logger, "${{ params.word }} ${{ params.names.join('+') }} ${{ params.count }}"]}
`

func TestDefaultsGiveWayToTheCommandLineAndStayWithTheRun(t *testing.T) {
	a := newCluster(t, plainHosts(1), withConfig("defaults: {greet: {word: first, names: [a, b], count: 1}}"))
	a.orchd(1, "run", a.write("greet.yaml", greet), "count=2")
	config, _ := os.ReadFile(a.ConfigPath())
	if err := os.WriteFile(a.ConfigPath(), bytes.ReplaceAll(config, []byte("first"), []byte("second")), 0o600); err != nil {
		t.Fatal(err)
	}
	a.open("worker1")
	a.orchd(0, "resume")
	a.orchd(0, "run", "greet.yaml")
	a.wantLog("worker1 first a+b 2", "worker1 second a+b 1")
}

func TestFaultsInDefaultsAreShownInTheConfig(t *testing.T) {
	a := newAdmin(t)
	plan := func(code int, defaults string) *process {
		config := a.write("orchd.yaml", "hosts: {cp1: {roles: [control-plane]}}\ndefaults:\n  "+defaults)
		return a.orchd(code, "plan", "update", "--offline", "--config", config)
	}
	plan(2, "update: {bacth: 2}").says("orchd.yaml:3:12", `did you mean "batch"`)
	plan(2, "update: {force: perhaps}").says("orchd.yaml:3:12", "perhaps")
	plan(2, "udpate: {batch: 2}").says("orchd.yaml:3:3", `did you mean "update"`)
	plan(2, "update: 2").says("orchd.yaml:3:11", "expected a map")
	plan(2, "update: {batch: {a: b}}").says("orchd.yaml:3:19", "expected a single value")
	plan(2, "{update: {}, update.yaml: {}}").says("given twice")
	plan(0, "roll: {soak: 10m}").says("defaults.roll does not apply to update; write soak=10m under defaults.update")
	plan(0, "{update2.yaml: {any: 1}, restart-ingress: {any: 1}, update: {batch: 2}}")
}
