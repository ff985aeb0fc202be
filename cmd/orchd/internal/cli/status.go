package cli

import (
	"context"
	"slices"

	"github.com/spf13/cobra"

	"orchd/cmd/orchd/internal/discover"
	"orchd/cmd/orchd/internal/view"
	"orchd/engine/compile"
	"orchd/engine/state"
)

func (a *app) statusCommand() *cobra.Command {
	r := &request{}
	cmd := &cobra.Command{
		Use:   "status",
		Short: "Show which groups and nodes need an update, and why",
		Long: "Show which groups and nodes need an update, and why. `orchd run update` rolls exactly those.\n" +
			"It takes no lock, and exits 0 whether or not any does.",
		Example: "  orchd status\n  orchd status --packages --group workers -o json",
		Args:    cobra.NoArgs,
		RunE:    a.interruptible(func(ctx context.Context, _ []string) error { return a.status(ctx, r) }),
	}
	r.addFlags(cmd)
	cmd.Flag("group").Usage = "show only the hosts of this `group`; may be repeated"
	cmd.Flag("limit").Usage = "show only the hosts that this `target` matches"
	cmd.Flags().BoolVar(&r.needs.Packages, "packages", false, "also refresh the package indexes and count pending packages, as packages=true does")
	return cmd
}

func (a *app) status(ctx context.Context, r *request) error {
	w, err := a.openWorkspace()
	if err != nil {
		return err
	}
	defer w.close()
	if err := w.connect(ctx); err != nil {
		return err
	}
	hosts, err := w.survey(ctx, r)
	if err != nil {
		return err
	}
	if r.limit == "" && len(r.selection.groups) == 0 {
		w.writeTextfile(hosts)
	}
	status := view.NewStatus(hosts, w.masker.Mask)
	if a.output == jsonOutput {
		return withCode(exitFailed, view.WriteJSON(a.stdout, status))
	}
	return withCode(exitFailed, view.WriteStatus(a.stdout, status))
}

// survey fills in the pillar of a request without an orchestration, and returns the selected hosts that updates cover.
func (w *workspace) survey(ctx context.Context, r *request) (hosts []*state.Host, err error) {
	if r.pillar, err = w.loadPillar(ctx, w.config.PillarOptions()); err != nil {
		return nil, err
	}
	if err := r.parsePillar(w.catalog); err != nil {
		return nil, err
	}
	for _, warning := range r.pillar.Warnings {
		w.warn(warning)
	}
	if hosts, err = w.discover(ctx, r); err != nil {
		return nil, err
	}
	hosts, err = compile.Select(compile.Inputs{Hosts: hosts, Groups: r.groups, OnlyGroups: r.selection.groups, Limit: r.limit})
	return slices.DeleteFunc(hosts, func(h *state.Host) bool { return !discover.Managed(h, w.kube != nil) }), err
}
