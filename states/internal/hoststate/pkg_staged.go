package hoststate

import (
	"context"
	"fmt"

	"orchd/engine/state"
	"orchd/modules/abridge"
	"orchd/modules/host"
	"orchd/states/internal/kit"
)

func pkgStagedKind(m machines) kit.Kind {
	return kit.Kind{
		Name:   "pkg.staged",
		Doc:    "Stages an update for the next boot of a host whose root is read-only. The running system stays as it is.",
		Scope:  state.Targeted,
		Traits: state.Login | state.LeavesReceipts,
		New:    func() state.State { return &pkgStaged{machines: m} },
	}
}

type pkgStaged struct {
	Except []string `yaml:"except" doc:"More packages that transactional-update leaves as they are, beside those of Kubernetes."`

	machines machines
}

func (p *pkgStaged) Validate() error { return (&pkgUpgraded{Except: p.Except}).Validate() }

func hasUpdater(h *state.Host) bool { return h.Facts[host.UpdaterFact] != "" }

// stageable returns what the updater knows to be pending, unless it cannot stage.
func stageable(ctx context.Context, conn connection, except []string) (pending []string, err error) {
	deployments, err := host.ReadDeployments(ctx, conn)
	if err != nil {
		return nil, err
	}
	if deployments.Locked != "" {
		return nil, fmt.Errorf("%s is staged but locked, as Zincati and --download-only leave it, so no reboot starts it; unlock it, or remove it", deployments.Locked)
	}
	return host.Pending(ctx, conn, except, true)
}

// Check is never satisfied, since only the attempt to stage tells for sure whether there is something newer.
func (p *pkgStaged) Check(ctx context.Context, call *state.Call) (state.Verdict, error) {
	pending, err := stageable(ctx, p.machines.connect(call.Host), p.Except)
	if err != nil {
		return state.Verdict{}, err
	}
	if len(pending) == 0 {
		return dueOnce(ctx, p.machines, call, "would stage an update, if there is one")
	}
	return dueOnce(ctx, p.machines, call, "would stage an update of "+abridge.Join(pending, ", "))
}

// checkUnlessStaged is the Check of pkg.upgraded, which must not repeat on a drained node what was done before the drain.
func (p *pkgStaged) checkUnlessStaged(ctx context.Context, call *state.Call) (state.Verdict, error) {
	if deployments, err := host.ReadDeployments(ctx, p.machines.connect(call.Host)); err == nil && deployments.Staged() {
		return kit.Satisfied(deployments.Next + " is staged")
	}
	return p.Check(ctx, call)
}

func (p *pkgStaged) Apply(ctx context.Context, call *state.Call) (state.Outcome, error) {
	output, err := host.Stage(ctx, repeatable{p.machines, call}, p.Except)
	if err != nil {
		return state.Outcome{Output: output}, fmt.Errorf("stage an update: %w", err)
	}
	deployments, err := host.ReadDeployments(ctx, p.machines.connect(call.Host))
	if err != nil || !deployments.Staged() {
		return state.Outcome{Note: "the updater staged nothing", Output: output}, err
	}
	return state.Outcome{Changed: true, Note: deployments.Next + " is staged", Output: output}, nil
}
