package upgradestate

import (
	"context"
	"fmt"
	"time"

	"orchd/engine/state"
	"orchd/modules/host"
	"orchd/modules/kubeadm/upgrade"
	"orchd/states/internal/kit"
)

// Kubeadm holds the arguments of the kinds that call `kubeadm upgrade`.
type Kubeadm struct {
	Patches string   `yaml:"patches" doc:"A folder on the host with patches for kubeadm."`
	Ignore  []string `yaml:"ignore_preflight_errors" doc:"Those of kubeadm's own checks that may fail."`
}

func (k *Kubeadm) step(goal *Goal, apply bool) upgrade.Step {
	return upgrade.Step{Target: goal.target(), Apply: apply, Patches: k.Patches, IgnorePreflightErrors: k.Ignore}
}

func runStep(ctx context.Context, w world, call *state.Call, step upgrade.Step) (state.Outcome, error) {
	cmd, err := step.Command(ctx, w.shell(call.Host))
	if err != nil {
		return state.Outcome{}, err
	}
	output, err := host.Execute(ctx, w.receipted(call), cmd)
	if err != nil {
		return state.Outcome{Output: output}, fmt.Errorf("%s: %w", step, err)
	}
	return state.Outcome{Changed: true, Note: "ran " + step.String(), Output: output}, nil
}

const restartTimeout = 20 * time.Minute

// Restart holds the arguments of the kinds that may restart a host's etcd member.
type Restart struct {
	Timeout       time.Duration `yaml:"timeout" doc:"How long the change may take, and the host to work again."`
	AllowDowntime bool          `yaml:"allow_downtime" doc:"Go ahead although this is one of only two etcd members, so that the API pauses."`
}

func (r *Restart) validate() error {
	return kit.Positive("timeout", r.Timeout)
}

// inTurn makes the change if etcd can spare the host, and lets no other member go until this one is back.
func (r *Restart) inTurn(
	ctx context.Context, w world, call *state.Call, change func(context.Context) (state.Outcome, error),
) (state.Outcome, error) {
	done, err := w.ClearToHalt(ctx, call, r.AllowDowntime)
	if err != nil {
		return state.Outcome{}, err
	}
	defer done()
	ctx, cancel := context.WithTimeout(ctx, r.Timeout)
	defer cancel()
	outcome, err := change(ctx)
	if err != nil {
		return outcome, err
	}
	if err := w.AwaitMember(ctx, call, call.Host); err != nil {
		return outcome, fmt.Errorf("the etcd member did not come back: %w", err)
	}
	return outcome, nil
}

// StepTraits passes the consent on to the host's other steps.
func (r *Restart) StepTraits() state.Traits {
	return kit.TraitIf(r.AllowDowntime, state.AcceptsDowntime)
}
