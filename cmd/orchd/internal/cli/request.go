package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"orchd/cmd/orchd/internal/discover"
	"orchd/engine/compile"
	"orchd/engine/diag"
	"orchd/engine/inventory"
	"orchd/engine/pillar"
	"orchd/engine/plan"
	"orchd/engine/state"
	"orchd/orch"
)

// A selection narrows the hosts that a run changes.
type selection struct {
	groups []string
	limit  string
}

func (s *selection) addFlags(cmd *cobra.Command) {
	cmd.Flags().StringSliceVar(&s.groups, "group", nil, "change only the hosts of this `group`; may be repeated")
	cmd.Flags().StringVar(&s.limit, "limit", "", "change only the hosts that this `target` matches")
	cmd.PreRunE = func(cmd *cobra.Command, _ []string) error {
		// `--limit "$HOST"` with nothing in HOST must not mean every host.
		if cmd.Flags().Changed("limit") && strings.TrimSpace(s.limit) == "" {
			return errors.New("--limit is empty")
		}
		if cmd.Flags().Changed("group") && (len(s.groups) == 0 || slices.Contains(s.groups, "")) {
			return errors.New("--group is empty")
		}
		return nil
	}
}

// A request is an orchestration with its parameters and its pillar: all of a plan but the hosts.
type request struct {
	selection
	orchestration *compile.Orchestration
	args          []string
	params        compile.Params
	needs         compile.Needs
	pillar        *pillar.Snapshot
	groups        []inventory.Group
	wanted        discover.Wanted
	whereabouts   func(host string) string
}

func needsOrchestration(_ *cobra.Command, args []string) error {
	if len(args) == 0 {
		return errors.New("name an orchestration: a file, or a built-in one such as update")
	}
	return nil
}

// loadRequest checks `FILE name=value ...` and the pillar. It contacts nothing but the config API, and offline not that.
func (w *workspace) loadRequest(ctx context.Context, args []string, only selection, offline bool) (*request, error) {
	orchestration, err := compile.Load(args[0], orch.Files, w.config.Hooks, w.catalog)
	if err != nil {
		return nil, err
	}
	r := &request{selection: only, orchestration: orchestration, args: args[1:]}
	var bindErr error
	r.params, bindErr = orchestration.Bind(r.args)
	if err := joinFaults(bindErr, w.checkHooks(orchestration)); err != nil {
		return nil, err
	}
	r.needs = orchestration.Needs(r.params)

	options := w.config.PillarOptions()
	options.Offline = offline
	r.pillar, err = w.loadPillar(ctx, options)
	if errors.Is(err, pillar.ErrUnavailable) && r.needs.PillarOptional {
		cause := err
		options.API = nil
		if r.pillar, err = w.loadPillar(ctx, options); err == nil {
			r.pillar.Warnings = append(r.pillar.Warnings, fmt.Sprintf("going on without the config API: %v", cause))
		}
	}
	if err != nil {
		return nil, err
	}
	if r.needs.PillarOptional {
		return r, r.parseGroups() // an emergency does not wait for a spec to be mended
	}
	return r, joinFaults(r.parsePillar(w.catalog), r.checkAdmission())
}

// parsePillar reads the keys of the pillar that have a meaning.
func (r *request) parsePillar(catalog *state.Catalog) error {
	groupsErr := r.parseGroups()
	var faults diag.List
	r.wanted, faults = discover.ParseWanted(r.pillar.Data, r.groups, catalog)
	return joinFaults(groupsErr, faults.Err())
}

func (r *request) parseGroups() error {
	var faults diag.List
	r.groups, faults = inventory.ParseGroups(r.pillar.Data)
	return faults.Err()
}

func (w *workspace) checkHooks(orchestration *compile.Orchestration) error {
	if len(w.config.Hooks) == 0 {
		return nil // spares parsing every built-in file
	}
	builtin, err := compile.BuiltinHooks(orch.Files)
	if err != nil {
		return err
	}
	return compile.CheckHooks(w.config.Hooks, append(builtin, orchestration.Hooks()...))
}

// joinFaults reports the diagnostics of several errors at once. An error of another sort comes alone.
func joinFaults(errs ...error) error {
	var all diag.List
	for _, err := range errs {
		faults, ok := errors.AsType[diag.List](err)
		if err != nil && !ok {
			return err
		}
		all.Append(faults)
	}
	return all.Err()
}

// discover finds the hosts, and sorts them into their groups.
func (w *workspace) discover(ctx context.Context, r *request) ([]*state.Host, error) {
	w.log.Debug().Msg("discovering the hosts")
	hosts, err := discover.Hosts(ctx, w.site, discover.Options{
		Configured: w.configuredHosts(), Packages: r.needs.Packages, Recall: r.recall(),
		Groups: r.groups, Wanted: r.wanted, GroupsOnly: r.orchestration == nil && r.limit == "",
	})
	if err != nil {
		return nil, w.explainOutage(r, withCode(exitRefused, err))
	}
	w.log.Debug().Int("hosts", len(hosts)).Msg("discovered")
	r.whereabouts = w.whereabouts(ctx)
	return hosts, ctx.Err()
}

func (r *request) compile(hosts []*state.Host, offline bool) (*plan.Plan, error) {
	return r.orchestration.Compile(compile.Inputs{
		Params: r.params, Pillar: r.pillar.Data, Hosts: hosts, Groups: r.groups,
		OnlyGroups: r.selection.groups, Limit: r.limit, Offline: offline, Whereabouts: r.whereabouts,
	})
}
