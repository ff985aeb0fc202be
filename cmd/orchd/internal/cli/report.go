package cli

import (
	"bytes"
	"context"
	"os"

	"github.com/spf13/cobra"

	"orchd/cmd/orchd/internal/report"
)

func (a *app) reportCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "report [RUN]",
		Short: "Write an HTML page of a run: timeline, DAG and output",
		Long: "Write one self-contained HTML page of a run, the newest by default: a timeline by host and step, the DAG, " +
			"and each step's output. It goes to standard output or, if that is a terminal, into orchd-RUN.html.",
		Example: "  orchd report\n  orchd report k3xq > update.html",
		Args:    optionalRun,
		RunE:    func(cmd *cobra.Command, args []string) error { return a.report(cmd.Context(), optional(args)) },
	}
}

func (a *app) report(ctx context.Context, id string) error {
	run, err := a.runner().Report(ctx, id)
	if err != nil {
		return err
	}
	var page bytes.Buffer
	if err := report.Write(&page, run); err != nil {
		return asFailure(err)
	}
	if !isTerminal(a.stdout) {
		_, err := page.WriteTo(a.stdout)
		return asFailure(err)
	}
	path := "orchd-" + run.ID + ".html"
	if err := os.WriteFile(path, page.Bytes(), 0o600); err != nil {
		return asFailure(err)
	}
	a.say("Wrote %s", path)
	return nil
}
