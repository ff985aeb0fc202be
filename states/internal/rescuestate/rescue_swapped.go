package rescuestate

import (
	"context"
	"os"

	"orchd/engine/state"
	"orchd/modules/kubeadm/layout"
	"orchd/states/internal/kit"
	"orchd/states/internal/triage"
	"orchd/states/site"
)

func rescueSwappedKind(s *site.Site) kit.Kind {
	return onHost("rescue.swapped", "Sets etcd's old folder aside, and moves the staged one into its place.",
		func() state.State { return &swapped{step{s, triage.Found, "set the old data aside"}} })
}

type swapped struct{ step }

func (s *swapped) Apply(ctx context.Context, call *state.Call) (state.Outcome, error) {
	peers, err := s.founders(ctx, call)
	if err != nil {
		return state.Outcome{}, err
	}
	member, manifest, err := triage.ReadPod(ctx, s.site.SSH(call.Host), layout.Etcd)
	if err == nil {
		manifest, err = asJoiner(manifest, peers)
	}
	if err == nil {
		err = s.runInData(ctx, call, "swap", manifestLine(layout.Etcd, manifest))
	}
	if err == nil {
		err = os.RemoveAll(s.workDir(call)) // Every host is staged by now, and it holds the cluster's Secrets.
	}
	return changed("any old data is in "+triage.DataDir(member)+"/orchd/"+call.Run.ID+"/old", err)
}
