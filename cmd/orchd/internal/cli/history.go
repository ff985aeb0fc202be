package cli

import (
	"github.com/spf13/cobra"

	"orchd/cmd/orchd/internal/view"
)

func (a *app) runsCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "runs",
		Short:   "List the runs in the state folder, newest first",
		Example: "  orchd runs",
		Args:    cobra.NoArgs,
		RunE:    func(*cobra.Command, []string) error { return a.listRuns() },
	}
}

func (a *app) listRuns() error {
	w, err := a.openWorkspace()
	if err != nil {
		return err
	}
	runs, err := w.store.Runs()
	if err != nil {
		return withCode(exitFailed, err)
	}
	rows := []view.RunRow{}
	for _, run := range runs {
		past := readRun(run)
		h := past.history
		row := view.RunRow{ID: run.ID, Orchestration: h.Name, Args: h.Args, Started: h.Started, Finished: h.Finished, Status: past.status()}
		if inputs, err := run.Inputs(); err == nil {
			row.Groups, row.Limit = inputs.Groups, inputs.Limit
		}
		rows = append(rows, row)
	}
	if a.output == jsonOutput {
		return withCode(exitFailed, view.WriteJSON(a.stdout, rows))
	}
	return withCode(exitFailed, view.WriteRuns(a.stdout, rows))
}

func (a *app) showCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "show [RUN]",
		Short:   "Show every step of a run, also while it is live",
		Long:    "Show every step of a run with its time, output and error. RUN is an ID, or its beginning or end; the newest by default.",
		Example: "  orchd show\n  orchd show k3xq -o json",
		Args:    cobra.MaximumNArgs(1),
		RunE:    func(_ *cobra.Command, args []string) error { return a.showRun(args) },
	}
}

func (a *app) findRun(args []string) (pastRun, error) {
	w, err := a.openWorkspace()
	if err != nil {
		return pastRun{}, err
	}
	run, err := w.store.Find(append(args, "last")[0])
	if err != nil {
		return pastRun{}, err
	}
	return readRun(run), nil
}

func (a *app) showRun(args []string) error {
	past, err := a.findRun(args)
	if err != nil {
		return err
	}
	detail := view.RunDetail{ID: past.ID, Status: past.status(), History: past.history}
	if a.output == textOutput {
		view.WriteRun(a.stdout, detail)
	} else if err := view.WriteJSON(a.stdout, detail); err != nil {
		return withCode(exitFailed, err)
	}
	return withCode(exitFailed, past.damage)
}
