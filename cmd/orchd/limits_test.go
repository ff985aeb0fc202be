package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"orchd/engine/document"
)

func TestInputPastALimitIsRefused(t *testing.T) {
	a := newAdmin(t)
	config := a.write("orchd.yaml", "kubernetes: false\nhosts: {a: , b: }")
	aliases, doubling := "x-0: &a0 [x, x]\n", "let:\n  v0: [x, x]\n"
	for i := range 40 {
		aliases += fmt.Sprintf("x-%d: &a%[1]d [*a%d, *a%[2]d]\n", i+1, i)
		doubling += fmt.Sprintf("  v%d: ${{ vars.v%d + vars.v%[2]d }}\n", i+1, i)
		a.write(fmt.Sprintf("deep%d.yaml", i), fmt.Sprintf("[include: deep%d.yaml]", i+1))
		a.write(fmt.Sprintf("wide%d.yaml", i), fmt.Sprintf("[include: wide%d.yaml, include: wide%[1]d.yaml]", i+1))
	}
	a.write("wide20.yaml", "[cmd.local: x]")
	asserting := func(expression string) string {
		return fmt.Sprintf(`states: {a: {assert: {that: "${{ %s }}"}}}`, expression)
	}
	for cause, text := range map[string]string{
		"limit of 8 MiB":               strings.Repeat("#", document.MaxSize+1),
		"deeper than the limit of 100": strings.Repeat("- ", 200) + "x",
		"target is nested deeper":      "states: {a: {cmd.run: x, target: " + strings.Repeat("not ", 200) + "a}}",
		"aliases expand":               aliases,
		"limit of 32 levels":           "states: {a: {include: deep0.yaml}}",
		"more than 10000 steps":        "states: {a: {include: wide0.yaml}}",
		"cost limit":                   asserting("lists.range(99999).all(i, !string(i).matches('x'))"),
		"250000":                       doubling + asserting("true"),
	} {
		a.orchd(2, "plan", a.write("big.yaml", text), "--offline", "--config", config).says(cause)
	}

	endless := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		for blanks, err := []byte(strings.Repeat(" ", 1<<16)), error(nil); err == nil; {
			_, err = w.Write(blanks)
		}
	}))
	defer endless.Close()
	a.orchd(2, "pillar", "get", "--config", a.write("api.yaml", "pillar: {api: {timeout: 2m, url: "+endless.URL+"}}")).says("limit of 8 MiB")
}

func TestManyLocalScriptsKeepWithinTheOpenFiles(t *testing.T) {
	a := newAdmin(t)
	text := "states:\n"
	for i := range 80 {
		text += fmt.Sprintf("  s%d: {cmd.local: sleep 0.1}\n", i)
	}
	p := a.command("run", a.write("many.yaml", text), "--config", a.write("orchd.yaml", "kubernetes: false\nstate_dir: state"))
	p.cmd.Path, p.cmd.Args = "/bin/sh", append([]string{"sh", "-c", `ulimit -n 128 && exec "$@"`, "sh"}, p.cmd.Args...)
	p.start().exits(0)
}
