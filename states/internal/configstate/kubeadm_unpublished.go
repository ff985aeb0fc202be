package configstate

import (
	"context"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"orchd/engine/state"
	"orchd/modules/kube"
	"orchd/states/internal/kit"
	"orchd/states/site"
)

func kubeadmUnpublishedKind(s *site.Site) kit.Kind {
	return kit.Kind{
		Name: "kubeadm.unpublished",
		Doc:  "In a rollback of all its hosts, takes back what a run wrote into kubeadm's ConfigMaps.",
		// It declares no needs: a user who may not read the ConfigMaps has not written them.
		New: func() state.State { return &unpublished{site: s} },
	}
}

type unpublished struct{ site *site.Site }

const runKey = "run"

var publications = []kube.Publication{kube.KubeadmPublication, kube.KubeletPublication}

func (u *unpublished) Check(ctx context.Context, call *state.Call) (state.Verdict, error) {
	changed := slices.DeleteFunc(slices.Clone(call.Run.Hosts), func(h *state.Host) bool { return h.ChangedBy == "" })
	if len(changed) == 0 || slices.ContainsFunc(changed, func(h *state.Host) bool { return !call.Run.Does(state.Disrupts, h) }) {
		return kit.Satisfied("not all hosts are rolled back")
	}
	client, err := u.site.Kube()
	if err != nil {
		return state.Verdict{}, err
	}
	memo := state.Memo{}
	for _, publication := range publications {
		switch written, err := client.RepublishedBy(ctx, publication, changed[0].ChangedBy); {
		case written:
			memo[runKey], memo[publication.ConfigMap] = changed[0].ChangedBy, "due"
		case err != nil && !apierrors.IsForbidden(err) && !apierrors.IsNotFound(err):
			return state.Verdict{}, err
		}
	}
	if len(memo) == 0 {
		return kit.Satisfied("no ConfigMap is as that run wrote it")
	}
	return state.Verdict{Note: "put kubeadm's ConfigMaps back", Memo: memo}, nil
}

func (u *unpublished) Apply(ctx context.Context, call *state.Call) (state.Outcome, error) {
	client, err := u.site.Kube()
	for _, publication := range publications {
		if err == nil && call.Memo[publication.ConfigMap] != "" {
			_, err = client.Unpublish(ctx, publication, call.Memo[runKey])
		}
	}
	return state.Outcome{Changed: err == nil, Note: "put kubeadm's ConfigMaps back"}, err
}
