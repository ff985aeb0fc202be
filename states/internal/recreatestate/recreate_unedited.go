package recreatestate

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"orchd/engine/state"
	"orchd/modules/host"
	"orchd/modules/kube"
	"orchd/modules/kubeadm"
	"orchd/modules/kubeadm/upgrade"
	"orchd/states/internal/kit"
	"orchd/states/site"
)

func recreateUneditedKind(s *site.Site) kit.Kind {
	return kit.Kind{
		Name:   "recreate.unedited",
		Doc:    "Refuses if a host that the run recreates has edits to its manifests, or kubelet flags, that a new join would not give it.",
		Traits: state.Looks,
		Needs:  kube.ToReadPublished,
		New:    func() state.State { return &unedited{site: s} },
	}
}

// parallelHosts bounds the machines that are looked at at once.
const parallelHosts = 32

// unedited has no target, for the same reason as possible.
type unedited struct {
	state.Probe

	Patches   string   `yaml:"patches" doc:"A folder on the hosts with patches for kubeadm."`
	Discard   bool     `yaml:"discard" doc:"Only warn of the edits to manifests that would be lost."`
	DropFlags []string `yaml:"drop_kubelet_flags" doc:"Names of kubelet flags that the new machines get in another way, or can go without."`
	Without   []string `yaml:"without" doc:"As for kubeadm.join."`

	site *site.Site
}

func (u *unedited) Validate() error { return kubeadm.ValidatePatches(u.Patches) }

func (u *unedited) Check(ctx context.Context, call *state.Call) (state.Verdict, error) {
	due := call.Run.HostsWith(state.Recreates)
	if len(due) == 0 {
		return kit.Satisfied("no host will be recreated")
	}
	setup, err := u.site.Setup(ctx)
	if err != nil {
		return state.Verdict{}, err
	}
	config, err := upgrade.ParseConfig(setup.Configuration)
	if err != nil {
		return state.Verdict{}, err
	}
	problems := make([]error, len(call.Run.Hosts))
	var group errgroup.Group
	group.SetLimit(parallelHosts)
	for i, h := range call.Run.Hosts {
		if h.Recreating || !h.Up || h.LoginError != "" {
			continue // its disk is gone, or other pre-checks speak of it
		}
		group.Go(func() error {
			shell := u.site.SSH(h)
			if call.Run.Does(state.Recreates, h) {
				problems[i] = errors.Join(u.checkKubelet(ctx, shell, h), u.checkManifests(ctx, call, shell, h, config))
			}
			if isModel(h, due) || call.Run.Does(state.Recreates, h) && !h.HasRole(state.RoleControlPlane) {
				problems[i] = errors.Join(problems[i], u.checkModel(ctx, shell, h, setup))
			}
			return nil
		})
	}
	_ = group.Wait() // each failure is among the problems
	if err := errors.Join(problems...); err != nil {
		return state.Verdict{}, err
	}
	return kit.Satisfied("no setting is lost unannounced")
}

func (u *unedited) checkKubelet(ctx context.Context, shell host.Runner, h *state.Host) error {
	flags, err := kubeadm.ExtraKubeletFlags(ctx, shell)
	if err != nil {
		return fmt.Errorf("%s: %w", h.Name, err)
	}
	dropped := func(flag string) bool {
		return slices.Contains(u.DropFlags, flag) || slices.Contains(u.DropFlags, "--"+flag)
	}
	if lost := slices.DeleteFunc(flags, dropped); len(lost) > 0 {
		return fmt.Errorf("the kubelet on %s joined with --%s, which a new one would lack: have the image, the spec or the pre-join hook "+
			"set KUBELET_EXTRA_ARGS in /etc/default/kubelet, and then add drop_kubelet_flags=%s", h.Name, strings.Join(lost, ", --"), strings.Join(lost, ","))
	}
	return nil
}

func (u *unedited) checkManifests(ctx context.Context, reporter state.Reporter, shell host.Runner, h *state.Host, config upgrade.Config) error {
	if err := kubeadm.FindPatches(ctx, shell, h.Name, u.Patches); err != nil || !h.HasRole(state.RoleControlPlane) {
		return err
	}
	switch lost, err := upgrade.LostEdits(ctx, shell, h.Name, config, u.Patches); {
	case err != nil && u.Discard:
		reporter.Warn("edits to the manifests on %s may be lost: %v", h.Name, err)
	case err != nil:
		return fmt.Errorf("%s: %w", h.Name, err)
	case len(lost) > 0 && u.Discard:
		reporter.Warn("the new machine will lack these edits to the manifests on %s: %s", h.Name, strings.Join(lost, "; "))
	case len(lost) > 0:
		return upgrade.EditsError(h.Name, lost)
	}
	return nil
}

// isModel reports whether kubeadm.join will compare a new control plane with the host.
func isModel(h *state.Host, due []*state.Host) bool {
	return h.HasRole(state.RoleControlPlane) &&
		slices.ContainsFunc(due, func(other *state.Host) bool { return other.Name != h.Name && other.HasRole(state.RoleControlPlane) })
}

// checkModel foresees the gaps that nothing on the new machine could close.
func (u *unedited) checkModel(ctx context.Context, shell host.Runner, h *state.Host, setup *kubeadm.Setup) error {
	machine, err := kubeadm.Examine(ctx, shell)
	if err != nil {
		return fmt.Errorf("%s: %w", h.Name, err)
	}
	model := kubeadm.Peer{Name: h.Name, Machine: machine}
	for _, gap := range slices.Concat(setup.Unconfigured(model), setup.ProxyGaps(model)) {
		if !slices.Contains(u.Without, gap.Path) {
			err = errors.Join(err, fmt.Errorf("%s, or go without it with without=%s", gap.Problem, gap.Path))
		}
	}
	return err
}
