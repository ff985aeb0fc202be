package hoststate

import (
	"context"
	"errors"
	"fmt"

	"orchd/engine/state"
	"orchd/modules/abridge"
	"orchd/modules/host"
	"orchd/states/internal/kit"
	"orchd/states/internal/versionset"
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

const leftOut = "this run does without"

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
	confined, err := confine(ctx, p.machines, call, p, host.Transaction{Except: p.Except})
	pending := namesOf(confined.Packages)
	if errors.Is(err, versionset.ErrUnknown) {
		pending, err = host.Pending(ctx, p.machines.connect(call.Host), p.Except, true)
	}
	if err != nil {
		return state.Verdict{}, err
	}
	if len(pending) == 0 {
		kit.WarnAll(call, confined.Warnings)
		return kit.Satisfied(clauses("no package is pending", clause(leftOut, confined.Barred)))
	}
	return dueWithin(ctx, p.machines, call, confined, "would upgrade "+abridge.Join(pending, ", "))
}

func (p *pkgUpgraded) Apply(ctx context.Context, call *state.Call) (state.Outcome, error) {
	if hasUpdater(call.Host) {
		return (*pkgStaged)(p).Apply(ctx, call)
	}
	t, err := confineAgain(ctx, p.machines, call, p, host.Transaction{Except: p.Except})
	if err != nil {
		return state.Outcome{}, err
	}
	// Check has just refreshed the index, unless this is a later attempt.
	output, err := t.Run(ctx, keeper(call).Packages(repeatable{p.machines, call}, call.Key, "upgrade"), call.Repeat && !t.Staged)
	if err != nil {
		return state.Outcome{Output: output}, fmt.Errorf("upgrade the packages: %w", err)
	}
	kit.WarnAll(call, host.Warnings(output))
	pending, err := t.Pending(ctx, p.machines.connect(call.Host), false)
	if len(pending) > 0 {
		call.Warn("the package manager left %s pending, so the next run will try again; hold what cannot be upgraded", abridge.Join(pending, ", "))
	}
	return state.Outcome{Changed: true, Note: clauses("upgraded the packages", clause(leftOut, t.Barred)), Output: output}, err
}
