package rescuestate

import (
	"context"

	"orchd/engine/state"
	"orchd/modules/kubeadm/layout"
	"orchd/states/internal/kit"
	"orchd/states/internal/triage"
	"orchd/states/site"
)

func rescueRetiredKind(s *site.Site) kit.Kind {
	return onHost("rescue.retired", "Takes the control plane's manifests from a host that was removed from the cluster, and has come back.",
		func() state.State { return &retired{step{s, triage.Retire, "take the manifests away"}} })
}

type retired struct{ step }

func (r *retired) Apply(ctx context.Context, call *state.Call) (state.Outcome, error) {
	script := "halt etcd || exit\n"
	for _, pod := range triage.Pods {
		script += "keep " + layout.Manifest(pod) + " && rm -f " + layout.Manifest(pod) + " || exit\n"
	}
	_, err := r.run(ctx, call, script, nil, "")
	return changed("the manifests are in "+triage.KeptDir+"/"+call.Run.ID, err)
}
