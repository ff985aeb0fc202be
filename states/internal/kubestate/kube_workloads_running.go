package kubestate

import (
	"context"
	"time"

	"orchd/engine/state"
	"orchd/modules/kube"
	"orchd/states/internal/comeback"
	"orchd/states/internal/kit"
)

func kubeWorkloadsRunningKind(w world, ledger *comeback.Ledger) kit.Kind {
	return kit.Kind{
		Name:   "kube.workloads_running",
		Doc:    "Waits, after the uncordon, until what the Node's drain evicted runs again. A changed Node on which those pods fail is cordoned again.",
		Scope:  state.Targeted,
		Traits: state.AwaitsWorkloads,
		Needs:  kube.ToHold,
		New:    func() state.State { return &workloadsRunning{world: w, ledger: ledger, Timeout: 10 * time.Minute} },
	}
}

// workloadsRunning keeps no memo: what was evicted stands on the Node.
type workloadsRunning struct {
	world   world
	ledger  *comeback.Ledger
	Timeout time.Duration `yaml:"timeout" doc:"How long to wait."`
}

func (r *workloadsRunning) Validate() error { return kit.Positive("timeout", r.Timeout) }

func (r *workloadsRunning) Check(ctx context.Context, call *state.Call) (state.Verdict, error) {
	if call.Run.ID == "" {
		return state.Verdict{Note: "wait until the evicted pods run again"}, nil
	}
	client, err := r.world.Kube()
	if err != nil {
		return state.Verdict{}, err
	}
	owed, err := comeback.Wait{Ledger: r.ledger, Client: client, Call: call}.Owed(ctx)
	if err != nil || owed > 0 {
		return state.Verdict{Note: "wait for " + count(owed, "workload")}, err
	}
	return kit.Satisfied("nothing to wait for")
}

func (r *workloadsRunning) Apply(ctx context.Context, call *state.Call) (state.Outcome, error) {
	client, err := r.world.Kube()
	if err == nil {
		wait := comeback.Wait{Ledger: r.ledger, Client: client, Call: call, Timeout: r.Timeout, PodWords: r.world.prover().PodWords}
		err = wait.AfterUncordon(ctx)
	}
	if err != nil {
		return state.Outcome{}, err
	}
	return state.Outcome{Note: "what was evicted runs again"}, nil
}
