package kubestate

import (
	"context"
	"errors"
	"fmt"

	"orchd/engine/state"
	"orchd/modules/kube"
	"orchd/modules/ssh"
	"orchd/states/internal/comeback"
	"orchd/states/internal/kit"
)

func kubeCordonKind(w world) kit.Kind {
	return kit.Kind{
		Name:   "kube.cordon",
		Doc:    "Cordons the Node and takes it out of external load balancers, and records on it what orchd changed.",
		Scope:  state.Targeted,
		Traits: state.Prepares | state.Cordons,
		Needs:  kube.ToHold,
		New:    func() state.State { return &cordon{world: w, Exclude: true} },
	}
}

// cordon keeps no memo: whose cordon it is stands on the Node, where it outlives the admin node.
type cordon struct {
	world        world
	Exclude      bool `yaml:"exclude_from_load_balancers" doc:"Also label the Node so that external load balancers leave it out."`
	TaintWaiting bool `yaml:"taint_waiting" doc:"Give the Nodes that the run has yet to drain a PreferNoSchedule taint, so that pods move once. It goes when the run stops."`
}

func (c *cordon) Check(ctx context.Context, call *state.Call) (state.Verdict, error) {
	return checkNode(ctx, c.world, call, func(client *kube.Client, node kube.Node) (state.Verdict, error) {
		switch {
		case node.HeldBy(call.Run.ID, c.Exclude):
			return kit.Satisfied("already cordoned by this run")
		case !node.Cordoned:
			return state.Verdict{Note: "cordon"}, c.checkAnswers(ctx, client, call)
		case node.Hold != nil && node.Hold.Cordoned:
			return state.Verdict{Note: "take over the cordon of run " + node.Hold.Run}, nil
		}
		return state.Verdict{Note: "already cordoned by the operator, and stays so"}, nil
	})
}

// checkAnswers spares a drain to a host that has fallen silent since the run began, and whose Node still says Ready.
func (c *cordon) checkAnswers(ctx context.Context, client *kube.Client, call *state.Call) error {
	run, h := call.Run, call.Host
	rolled := run.ID != "" && run.Does(state.Login, h) && run.Does(state.Restores, h) && !comeback.Changed(client, run, h.Name)
	if !rolled || !h.Up || h.LoginError != "" || h.Recreating {
		return nil
	}
	if _, err := c.world.bootID(ctx, h); errors.Is(err, ssh.ErrUnreachable) || errors.Is(err, ssh.ErrConnectionLost) {
		if _, err = c.world.bootID(ctx, h); err != nil { // The first try may only have met a stale connection.
			return fmt.Errorf("%s no longer answers, and was not cordoned: %w; resume once it is back, or start a new run, which counts it as down", h.Name, err)
		}
	}
	return nil
}

func (c *cordon) Apply(ctx context.Context, call *state.Call) (state.Outcome, error) {
	client, err := c.world.Kube()
	if err != nil {
		return state.Outcome{}, err
	}
	if c.TaintWaiting {
		if err := client.TaintWaiting(ctx, func() []string { return stillWaiting(call) }); err != nil && ctx.Err() == nil {
			call.Warn("pods may move more than once, since the waiting Nodes could not all be tainted: %v", err)
		}
	}
	if err := client.Cordon(ctx, call.Host.Name, call.Run.ID, c.Exclude); err != nil {
		return state.Outcome{}, err
	}
	return state.Outcome{Changed: true, Note: "cordoned"}, nil
}

func stillWaiting(call *state.Call) (nodes []string) {
	for _, h := range call.Run.HostsWith(state.Drains) {
		if !call.Run.Restored[h.Name] {
			nodes = append(nodes, h.Name)
		}
	}
	return nodes
}

func (c *cordon) Release(ctx context.Context, call *state.Call) error {
	client, err := c.world.Kube()
	if err != nil {
		return err
	}
	return client.Release(ctx, call.Host.Name, call.Run.ID)
}
