package kubestate

import (
	"cmp"
	"context"
	"time"

	"orchd/engine/state"
	"orchd/modules/kube"
	"orchd/states/internal/kit"
)

func kubeReadyKind(w world) kit.Kind {
	return kit.Kind{
		Name:   "kube.ready",
		Doc:    "Waits until the kubelet and the runtime run, and the Node is Ready and reports the host's present boot ID.",
		Scope:  state.Targeted,
		Traits: state.Looks | state.Login,
		Needs:  kube.ToRead,
		New:    func() state.State { return &ready{world: w, Timeout: 5 * time.Minute} },
	}
}

type ready struct {
	state.Probe
	world   world
	Timeout time.Duration `yaml:"timeout" doc:"How long to wait."`
}

func (r *ready) Validate() error { return kit.Positive("timeout", r.Timeout) }

func (r *ready) Check(ctx context.Context, call *state.Call) (state.Verdict, error) {
	client, err := r.world.Kube()
	if err != nil {
		return state.Verdict{}, err
	}
	note, exam := "Ready", r.world.prover().Examine(call, call.Host, false)
	err = kit.AwaitAPI(ctx, call, r.Timeout, func(ctx context.Context) error {
		node, err := client.Node(ctx, call.Host.Name)
		if noNode(call.Host, err) {
			note = "not a Node"
			return nil
		}
		if err != nil {
			return err
		}
		return cmp.Or(exam.LookAtHost(ctx), checkBoot(ctx, r.world, call.Host, node))
	})
	if err := exam.Explain(ctx, err); err != nil {
		return state.Verdict{}, err
	}
	return kit.Satisfied(note)
}

func checkBoot(ctx context.Context, w world, h *state.Host, node kube.Node) error {
	bootID, err := w.bootID(ctx, h)
	if err != nil {
		return err
	}
	return node.CheckBoot(bootID)
}
