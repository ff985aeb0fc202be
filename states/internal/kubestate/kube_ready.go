package kubestate

import (
	"context"
	"time"

	"orchd/engine/state"
	"orchd/modules/kube"
)

type ready struct {
	state.Probe
	world   world
	Timeout time.Duration `yaml:"timeout" doc:"How long to wait."`
}

func (r *ready) Validate() error { return positive("timeout", r.Timeout) }

func (r *ready) Check(ctx context.Context, call *state.Call) (state.Verdict, error) {
	client, err := r.world.Kube()
	if err != nil {
		return state.Verdict{}, err
	}
	note := "Ready"
	err = await(ctx, call, r.Timeout, func(ctx context.Context) error {
		node, err := client.Node(ctx, call.Host.Name)
		if noNode(call.Host, err) {
			note = "not a Node"
			return nil
		}
		if err != nil {
			return err
		}
		return checkBoot(ctx, r.world, call.Host, node)
	})
	if err != nil {
		return state.Verdict{}, err
	}
	return satisfied(note), nil
}

func checkBoot(ctx context.Context, w world, h *state.Host, node kube.Node) error {
	bootID, err := w.bootID(ctx, h)
	if err != nil {
		return err
	}
	return node.CheckBoot(bootID)
}
