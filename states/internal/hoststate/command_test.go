package hoststate

import (
	"errors"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"orchd/engine/state"
	"orchd/modules/host/hosttest"
	"orchd/modules/ssh"
)

const awkward = "-it's \"$(touch pwned)\" `id` \\ *\n$HOME"

func TestCommandsKeepTextAsText(t *testing.T) {
	for _, command := range []Command{
		{Argv: []string{"printf", "%s", awkward}},
		{Script: `printf %s "$V"`, Env: map[string]string{"V": awkward}},
		{Script: "cat", Stdin: awkward},
	} {
		f := newFixture(t)
		for _, s := range []state.State{&cmdRun{command, f}, &cmdLocal{command, f}} {
			f.call.Key += "x"
			if outcome, err := f.apply(s); err != nil || !outcome.Changed || outcome.Output != awkward {
				t.Errorf("%T %+v: got %+v, %v", s, command, outcome, err)
			}
		}
	}
}

func TestFailedCommandKeepsItsOutput(t *testing.T) {
	f := newFixture(t)
	outcome, err := f.apply(&cmdRun{Command{Script: "echo out; echo why >&2; exit 3"}, f})
	wantError(t, err, "exit status 3: why")
	if outcome.Output != "out\nwhy\n" {
		t.Fatalf("got %+v", outcome)
	}
}

func TestLocalEnvironmentAndDiscard(t *testing.T) {
	f := newFixture(t)
	outcome, err := f.apply(&cmdLocal{Command{Script: `echo $ORCHD_RUN $ORCHD_HOST $ORCHD_ADDRESS`}, f})
	if err != nil || outcome.Output != "run2 cp1 192.0.2.1\n" {
		t.Fatalf("got %+v, %v", outcome, err)
	}
	f.call.Run.Add("cmd.run", cmdRunKind(f).Traits, f.call.Host)
	f.call.Run.Add("cmd.run", cmdRunKind(f).Traits, &state.Host{Name: "down"})
	f.call.Run.Add("pkg.upgraded", pkgUpgradedKind(f).Traits, f.call.Host)
	f.call.Run.Add("kube.drain", state.Drains, &state.Host{Name: "other", Up: true})
	err = discardReceipts(t.Context(), f, f.call.Run)
	if left, _ := os.ReadDir(f.receipts); err != nil || len(left) > 0 || !slices.Equal(f.discarded, []string{"run2"}) {
		t.Fatalf("got %v, left %v, discarded %v", err, left, f.discarded)
	}
}

// loseReceiptsOnReboot makes the fixture treat receipts as a real host does.
func (f *fixture) loseReceiptsOnReboot() {
	f.intercept = func(cmd ssh.Command) error {
		if cmd.MayHaveStarted && cmd.BootID != strings.TrimSpace(f.Read(bootIDFile)) {
			return ssh.ErrReceiptLost
		}
		return nil
	}
}

func TestRepeatAfterAReboot(t *testing.T) {
	f := newFixture(t)
	f.loseReceiptsOnReboot()
	run := &cmdRun{Command{Script: "true"}, f}
	f.check(run)
	f.call.Repeat = true
	for _, step := range []struct {
		name, key, boot string
		want            error
	}{
		{"the first attempt is taken up", "run2-a-1", secondBoot, state.ErrOutcomeUnknown},
		{"a retry simply runs", "run2-a-2", secondBoot, nil},
		{"the retry is taken up in its boot", "run2-a-2", secondBoot, nil},
		{"the retry is taken up in another", "run2-a-2", hosttest.BootID, state.ErrOutcomeUnknown},
	} {
		f.call.Key = step.key
		f.Write(bootIDFile, step.boot+"\n")
		if _, err := run.Apply(t.Context(), f.call); !errors.Is(err, step.want) {
			t.Fatalf("%s: got %v, want %v", step.name, err, step.want)
		}
	}
}

func TestHostOutOfReach(t *testing.T) {
	f := newFixture(t)
	run := &cmdRun{Command{Script: "true"}, f}
	f.check(run)
	for cause, unsettled := range map[error]bool{ssh.ErrConnectionLost: true, ssh.ErrUnreachable: false} {
		f.intercept = func(ssh.Command) error { return cause }
		if _, err := run.Apply(t.Context(), f.call); !errors.Is(err, cause) || errors.Is(err, state.ErrUnsettled) != unsettled {
			t.Errorf("%v: got %v", cause, err)
		}
	}
}

func TestGuards(t *testing.T) {
	f := newFixture(t)
	for _, h := range []*state.Host{f.call.Host, nil} {
		f.call.Host = h
		for value, want := range map[string]bool{"yes": true, "no": false} {
			if got, err := (shell{machines: f}).Succeeds(t.Context(), f.call, `[ "$V" = yes ]`, map[string]string{"V": value}); err != nil || got != want {
				t.Errorf("%s on %v: got %v, %v", value, h, got, err)
			}
		}
		for path, want := range map[string]bool{f.Root: true, f.Root + "/*": false} {
			if got, err := (shell{machines: f}).Exists(t.Context(), f.call, path); err != nil || got != want {
				t.Errorf("%s on %v: got %v, %v", path, h, got, err)
			}
		}
	}
}

func TestAScriptIsRunByTheInterpreterThatItNames(t *testing.T) {
	bash, err := exec.LookPath("bash")
	if err != nil {
		t.Skip("bash is not installed")
	}
	for script, want := range map[string]string{
		"#!" + bash + "\n[[ $V == v* ]] && echo \"it's $(cat) $LINENO\"": "it's input 2\n",
		"#! /usr/bin/env bash\n[[ -n $V ]] && echo yes":                  "yes\n",
		"#!" + bash + " -e\nfalse\necho on":                              "exit status 1",
		"#!/bin/sh -eu\nfalse\necho on":                                  "exit status 1",
		"#!/no/such\necho on":                                            "/no/such",
	} {
		f, command := newFixture(t), Command{Script: script, Env: map[string]string{"V": "value"}, Stdin: "input"}
		for _, s := range []state.State{&cmdRun{command, f}, &cmdLocal{command, f}} {
			f.call.Key += "x"
			if outcome, err := f.apply(s); outcome.Output != want && (err == nil || !strings.Contains(err.Error(), want)) {
				t.Errorf("%T %q: got %+v, %v", s, script, outcome, err)
			}
		}
	}
}
