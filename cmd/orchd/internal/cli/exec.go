package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"orchd/cmd/orchd/internal/runner"
	"orchd/cmd/orchd/internal/view"
	"orchd/engine/journal"
)

func (a *app) execCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "exec TARGET -- COMMAND...",
		Short: "Run one command on some hosts, and print each different output once",
		Long: "Run one command, with sudo, on the hosts that TARGET matches, and print each different output once.\n" +
			"The arguments arrive as typed; for a pipe or a glob, run sh -c. It takes no lock, drains nothing and does not ask.",
		Example: `  orchd exec '*' -- uname -r
  orchd exec 'worker*' --batch 5 -- sh -c 'crictl images | wc -l'`,
		Args: checkExecArgs,
	}
	cmd.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return cmd.Parent().FlagErrorFunc()(cmd, fmt.Errorf("%w; the command and its own flags go after --", err))
	})
	cmd.Flags().String("batch", "", "hosts at a time, as a `count` or a percent (default all)")
	cmd.Flags().String("timeout", "", "the `duration` for which the command may run on each host (default 5m)")
	cmd.RunE = a.interruptible(func(ctx context.Context, args []string) error {
		dash := cmd.ArgsLenAtDash()
		request := runner.Request{Orchestration: runner.Exec, Yes: true}
		request.Args = append([]string{"target=" + args[0], "command=" + shellWords(args[dash:])}, args[1:dash]...)
		for _, name := range []string{"batch", "timeout"} {
			if flag := cmd.Flag(name); flag.Changed {
				request.Args = append(request.Args, name+"="+flag.Value.String())
			}
		}
		front := &execFrontend{app: a}
		outcome, err := a.runner().Run(ctx, request, front)
		if err != nil || front.err != nil {
			return errors.Join(err, asFailure(front.err))
		}
		return exitFor(outcome.Result)
	})
	return cmd
}

func checkExecArgs(cmd *cobra.Command, args []string) error {
	switch dash := cmd.ArgsLenAtDash(); {
	case dash < 0 || dash == len(args):
		return errors.New("give the command after --, as in: orchd exec '*' -- uname -r")
	case dash == 0 || strings.TrimSpace(args[0]) == "":
		return errors.New("name the hosts before --; '*' is all of them")
	case args[dash] == "" || args[dash][0] == '-':
		return errors.New("a program must follow --; orchd's own flags go before it")
	default:
		for _, arg := range args[1:dash] {
			if !strings.Contains(arg, "=") {
				return errors.New("the target must be one argument: put it in quotes, so that your shell leaves a * alone, and write a list as L@a,b")
			}
		}
	}
	return nil
}

// An execFrontend shows nothing until every host has answered.
type execFrontend struct {
	*app
	err error
}

func (*execFrontend) Follow(view.LiveRun) runner.Display { return noDisplay{} }

func (f *execFrontend) Summarize(summary runner.Summary) {
	answers := view.NewAnswers(summary.Ending)
	if f.output == jsonOutput {
		f.err = view.WriteJSON(f.stdout, answers)
		return
	}
	view.WriteAnswers(f.stdout, styleOf(f.stdout), answers)
}

type noDisplay struct{}

func (noDisplay) Record(journal.Record) {}
func (noDisplay) Tick(time.Time)        {}
func (noDisplay) Close()                {}
