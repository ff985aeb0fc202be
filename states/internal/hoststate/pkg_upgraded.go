package hoststate

import (
	"context"
	"fmt"

	"orchd/engine/state"
	"orchd/modules/abridge"
	"orchd/modules/host"
	"orchd/states/internal/kit"
)

func pkgUpgradedKind(m machines) kit.Kind {
	return kit.Kind{
		Name:   "pkg.upgraded",
		Doc:    "Upgrades every package but the held ones, kubelet, kubeadm and kubectl. Where the root is read-only it stages an update, unless one is staged.",
		Scope:  state.Targeted,
		Traits: state.Login | state.Disrupts | state.RestartsControlPlane | state.LeavesReceipts | state.ChangesPackages,
		New:    func() state.State { return &pkgUpgraded{machines: m} },
	}
}

type pkgUpgraded struct {
	Except []string `yaml:"except" doc:"More packages to leave as they are."`

	machines machines
}

func (p *pkgUpgraded) Validate() error {
	for _, name := range p.Except {
		if err := (host.Package{Name: name}).Validate(); err != nil {
			return fmt.Errorf("except: %w", err)
		}
	}
	return nil
}

func (p *pkgUpgraded) Check(ctx context.Context, call *state.Call) (state.Verdict, error) {
	if hasUpdater(call.Host) {
		return (*pkgStaged)(p).checkUnlessStaged(ctx, call)
	}
	pending, err := host.Pending(ctx, p.machines.connect(call.Host), p.Except, true)
	if err != nil {
		return state.Verdict{}, err
	}
	if len(pending) == 0 {
		return kit.Satisfied("no package is pending")
	}
	return dueOnce(ctx, p.machines, call, "would upgrade "+abridge.Join(pending, ", "))
}

func (p *pkgUpgraded) Apply(ctx context.Context, call *state.Call) (state.Outcome, error) {
	if hasUpdater(call.Host) {
		return (*pkgStaged)(p).Apply(ctx, call)
	}
	// Check has just refreshed the index, unless this is a later attempt.
	output, err := host.Upgrade(ctx, keeper(call).Packages(repeatable{p.machines, call}, call.Key, "upgrade"), p.Except, call.Repeat)
	if err != nil {
		return state.Outcome{Output: output}, fmt.Errorf("upgrade the packages: %w", err)
	}
	kit.WarnAll(call, host.Warnings(output))
	pending, err := host.Pending(ctx, p.machines.connect(call.Host), p.Except, false)
	if len(pending) > 0 {
		call.Warn("the package manager left %s pending, so the next run will try again; hold what cannot be upgraded", abridge.Join(pending, ", "))
	}
	return state.Outcome{Changed: true, Note: "upgraded the packages", Output: output}, err
}
