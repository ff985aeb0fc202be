package cli

import (
	"cmp"
	"context"
	"errors"
	"regexp"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"orchd/cmd/orchd/internal/runner"
	"orchd/cmd/orchd/internal/view"
	"orchd/engine/journal"
	"orchd/modules/ssh"
)

// Approve shows the plan and asks.
func (a *app) Approve(ctx context.Context, proposal *runner.Proposal) bool {
	view.WritePlan(wrapped{a.stderr}, proposal.Outline)
	return a.ask(ctx, cmp.Or(proposal.Question, "Go ahead?"))
}

// Follow chooses the display that standard output can take.
func (a *app) Follow(run view.LiveRun) runner.Display {
	switch {
	case a.output == jsonOutput:
		return view.NewEvents(a.stdout, run.ID, run.History)
	case a.screen == nil || run.Plan == nil:
		return view.NewLines(a.stdout, run.ID, run.Plan, run.History)
	}
	return view.NewLive(a.screen, wantsColor(a.stdout), run)
}

// Summarize says how the run ended. Beside JSON events it does so only if the run did not end well.
func (a *app) Summarize(summary runner.Summary) {
	out := a.stdout
	if a.output == jsonOutput {
		if out = a.stderr; exitFor(summary.History.Result) == nil {
			return
		}
	}
	// Without --config, the next command would look in another state folder.
	if summary.ConfigFile != "" {
		summary.Flags = " --config " + ssh.Quote(summary.ConfigFile)
	}
	if summary.Began {
		summary.Again = a.commandLine(summary.Mask)
	}
	view.WriteSummary(out, styleOf(out), summary.Ending)
}

var needsNoQuotes = regexp.MustCompile(`^[\w./:=@%,+-]+$`)

// commandLine is this invocation, as a shell would take it.
func (a *app) commandLine(mask func(string) string) string {
	words := []string{"orchd"}
	for _, arg := range a.args {
		words = append(words, mask(arg))
	}
	return shellWords(words)
}

func shellWords(words []string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		if quoted[i] = word; !needsNoQuotes.MatchString(word) {
			quoted[i] = ssh.Quote(word)
		}
	}
	return strings.Join(quoted, " ")
}

// withEvents makes a command of do whose JSON output ends with run.finished, however early it stops.
func (a *app) withEvents(do func(context.Context, []string) (runner.Outcome, error)) func(*cobra.Command, []string) error {
	return a.interruptible(func(ctx context.Context, args []string) error {
		outcome, err := do(ctx, args)
		if outcome.Result != "" {
			return exitFor(outcome.Result)
		}
		if outcome.Note != "" {
			a.say("%s", outcome.Note)
		}
		if a.output == jsonOutput {
			record := journal.Record{Time: time.Now().UTC(), Event: journal.RunFinished, Result: journal.OK}
			if failure, ok := errors.AsType[*runner.Error](err); ok {
				record.Result, record.Error = failure.Kind.Result(), failure.Message
			}
			view.WriteEvent(a.stdout, view.Event{Run: outcome.Run, Record: record})
		}
		return err
	})
}
