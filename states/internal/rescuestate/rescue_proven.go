package rescuestate

import (
	"context"
	"errors"
	"fmt"
	"time"

	"orchd/engine/state"
	"orchd/modules/kube"
	"orchd/states/internal/kit"
	"orchd/states/internal/triage"
	"orchd/states/site"
)

func rescueProvenKind(s *site.Site) kit.Kind {
	return onHost("rescue.proven", "Waits until the kubelet has reported anew, its Node is Ready, and a new pod runs on it.",
		func() state.State { return &proven{step{site: s}} })
}

type proven struct{ step }

const sinceKey = "since"

func (p *proven) Check(_ context.Context, call *state.Call) (state.Verdict, error) {
	skew, _ := time.ParseDuration(call.Host.Facts[triage.SkewFact]) // else none
	return state.Verdict{Note: "see a new pod start", Memo: state.Memo{sinceKey: time.Now().Add(skew).Format(time.RFC3339Nano)}}, prescribed(call, triage.Prove)
}

func (p *proven) Apply(ctx context.Context, call *state.Call) (state.Outcome, error) {
	since, err := time.Parse(time.RFC3339Nano, call.Memo[sinceKey])
	if err != nil {
		return state.Outcome{}, err
	}
	client, err := p.connect(ctx, call)
	if err != nil {
		return state.Outcome{}, err
	}
	defer client.Close()
	var node kube.Node
	err = kit.AwaitAPI(ctx, call, patience, func(ctx context.Context) error {
		beat, err := client.Heartbeat(ctx, nodeOf(call.Host))
		if err == nil && !beat.After(since) {
			return errors.New("its kubelet has yet to report, by way of the balancer")
		}
		if err == nil {
			node, err = client.Node(ctx, nodeOf(call.Host))
		}
		if err == nil {
			err = node.CheckBoot(node.BootID)
		}
		return err
	})
	if err == nil && call.Host.HasRole(state.RoleEtcd) {
		err = p.runInData(ctx, call, "finish", "") // Only proofs are left of the run.
	}
	if err == nil {
		err = p.runPod(ctx, call, client, node)
	}
	if errors.Is(err, kube.ErrProbeRefused) {
		call.Warn("no new pod was seen to start on %s: %v", node.Name, err)
		return state.Outcome{Note: "its kubelet reports that it is Ready"}, nil
	} else if err != nil {
		return state.Outcome{}, err
	}
	return state.Outcome{Note: "a new pod has started"}, nil
}

func (p *proven) runPod(ctx context.Context, call *state.Call, client *kube.Client, node kube.Node) error {
	if node.PauseImage == "" {
		return fmt.Errorf("%w: the Node lists no pause image for it", kube.ErrProbeRefused)
	}
	begun := call.Repeat
	err := kit.AwaitAPI(ctx, call, patience, func(ctx context.Context) error {
		probe, err := client.Probe(ctx, node.Name)
		switch {
		case err != nil, begun && probe.Running:
			return err
		case begun && !probe.Ended:
			return fmt.Errorf("the new pod does not run yet: %s", probe.Trouble)
		}
		if err = client.StartProbe(ctx, node.Name, node.PauseImage); errors.Is(err, kube.ErrProbeRefused) {
			return kube.Hopeless(err)
		}
		begun = err == nil
		return errors.Join(errors.New("the new pod does not run yet"), err)
	})
	return errors.Join(err, client.EndProbe(ctx, node.Name))
}
