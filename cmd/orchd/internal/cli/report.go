package cli

import (
	"bytes"
	"os"
	"time"

	"github.com/spf13/cobra"

	"orchd/cmd/orchd/internal/report"
	"orchd/cmd/orchd/internal/view"
)

func (a *app) reportCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "report [RUN]",
		Short: "Write an HTML page of a run: timeline, DAG and output",
		Long: "Write one self-contained HTML page of a run, the newest by default: a timeline by host and step, the DAG, " +
			"and each step's output. It goes to standard output or, if that is a terminal, into orchd-RUN.html.",
		Example: "  orchd report\n  orchd report k3xq > update.html",
		Args:    cobra.MaximumNArgs(1),
		RunE:    func(_ *cobra.Command, args []string) error { return a.report(args) },
	}
}

func (a *app) report(args []string) error {
	w, err := a.openWorkspace()
	if err != nil {
		return err
	}
	past, err := a.findRun(args)
	if err != nil {
		return err
	}
	run := report.Run{RunDetail: view.RunDetail{ID: past.ID, Status: past.status(), History: past.history}, Now: time.Now()}
	if past.damage != nil {
		run.Gaps = append(run.Gaps, past.damage.Error())
	}
	e := execution{workspace: w, past: past}
	if _, err := e.recompile(); err != nil {
		run.Gaps = append(run.Gaps, a.masker.Mask("The DAG lacks its edges, because the plan cannot be made again: "+err.Error()))
	} else {
		run.Outline = view.NewOutline(e.plan, nil, a.masker.Mask)
	}
	var page bytes.Buffer
	if err := report.Write(&page, run); err != nil {
		return withCode(exitFailed, err)
	}
	if !isTerminal(a.stdout) {
		_, err := page.WriteTo(a.stdout)
		return withCode(exitFailed, err)
	}
	path := "orchd-" + past.ID + ".html"
	if err := os.WriteFile(path, page.Bytes(), 0o600); err != nil {
		return withCode(exitFailed, err)
	}
	a.say("Wrote %s", path)
	return nil
}
