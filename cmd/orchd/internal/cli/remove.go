package cli

import (
	"context"
	"errors"
	"strings"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"orchd/modules/kube"
)

func (a *app) removeCommand() *cobra.Command {
	var options runOptions
	var replacement string
	var force bool
	cmd := &cobra.Command{
		Use:   "remove HOST [name=value ...]",
		Short: "Take a host out of the cluster for good",
		Long: "Take a host out of the cluster for good. This is short for `run removal target=HOST`,\n" +
			"or with --force for `run force-removal target=HOST`, and takes their other parameters.",
		Example: `  orchd remove cp2 --replacement spare1
  orchd remove worker3 --replacement none poweroff=false
  orchd remove cp1 --force --yes`,
		Args: func(cmd *cobra.Command, args []string) error {
			switch {
			case len(args) == 0 || strings.Contains(args[0], "="):
				return errors.New("name the host to remove")
			case cmd.Flags().Changed("replacement") && replacement == "":
				return errors.New("--replacement is empty; name a spare, or none")
			}
			return nil
		},
		RunE: a.withEvents(func(ctx context.Context, args []string) error {
			run := []string{"removal", "target=" + args[0]}
			if force {
				run[0] = "force-removal"
			}
			if replacement != "" {
				run = append(run, "replacement="+replacement)
			}
			return a.run(ctx, append(run, args[1:]...), options)
		}),
	}
	cmd.Flags().StringVar(&replacement, "replacement", "", "the spare `host` that takes its place, or none")
	cmd.Flags().BoolVar(&force, "force", false, "do without the host's help, a drain and the health checks")
	options.addYesFlag(cmd)
	return cmd
}

// recall lists what may be the name of a removed host, so that an emergency run can be repeated once its Node has gone.
func (r *request) recall() (names []string) {
	if !r.needs.Takeover {
		return nil
	}
	for _, arg := range r.args {
		_, value, _ := strings.Cut(arg, "=")
		names = append(names, value)
	}
	return names
}

// whereabouts explains a name that no host has, where orchd removed that host. A guess at a typo would point at a live one.
func (w *workspace) whereabouts(ctx context.Context) func(host string) string {
	if w.kube == nil {
		return nil
	}
	read := sync.OnceValues(func() (kube.Ledger, error) { return w.kube.Ledger(ctx) })
	return func(host string) string {
		ledger, err := read()
		if err != nil {
			return ""
		}
		departure, err := ledger.Departure(host)
		if err != nil || departure == nil {
			return ""
		}
		return "orchd removed it on " + departure.At.Local().Format(time.DateOnly)
	}
}
