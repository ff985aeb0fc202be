package configstate

import (
	"context"
	"strings"

	"orchd/engine/state"
	"orchd/modules/kube"
	"orchd/states/internal/kit"
	"orchd/states/internal/settings"
	"orchd/states/site"
)

func kubeadmNamesPublishedKind(s *site.Site) kit.Kind {
	return kit.Kind{
		Name:  "kubeadm.names_published",
		Doc:   "Adds names to apiServer.certSANs in kubeadm's ConfigMap, where joins and upgrades find them.",
		Needs: []kube.Permission{kube.KubeadmPublication.To("get"), kube.KubeadmPublication.To("update")},
		New:   func() state.State { return &namesPublished{site: s} },
	}
}

type namesPublished struct {
	SANs []string `yaml:"sans" arg:"required,short" doc:"The names and addresses."`

	site *site.Site
}

func (n *namesPublished) Validate() error { return validateNames(n.SANs) }

func (n *namesPublished) look(ctx context.Context) (client *kube.Client, read, wanted string, added []string, err error) {
	if client, err = n.site.Kube(); err == nil {
		read, err = client.Published(ctx, kube.KubeadmPublication)
	}
	if err == nil {
		wanted, added, err = settings.WithNames(read, n.SANs, "")
	}
	return client, read, wanted, added, err
}

func (n *namesPublished) Check(ctx context.Context, _ *state.Call) (state.Verdict, error) {
	_, _, _, added, err := n.look(ctx)
	if err == nil && len(added) == 0 {
		return kit.Satisfied("the ConfigMap has the names")
	}
	return state.Verdict{Note: "record " + strings.Join(added, ", ")}, err
}

func (n *namesPublished) Apply(ctx context.Context, call *state.Call) (state.Outcome, error) {
	client, read, wanted, _, err := n.look(ctx)
	if err == nil {
		err = client.Republish(ctx, kube.KubeadmPublication, call.Run.ID, read, wanted)
	}
	return state.Outcome{Changed: err == nil, Note: "recorded " + strings.Join(n.SANs, ", ")}, err
}
