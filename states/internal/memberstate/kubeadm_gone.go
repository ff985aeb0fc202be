package memberstate

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"orchd/engine/state"
	"orchd/modules/kube"
	"orchd/modules/kubeadm"
	"orchd/states/internal/kit"
	"orchd/states/site"
)

func kubeadmGoneKind(s *site.Site) kit.Kind {
	return kit.Kind{
		Name:   "kubeadm.gone",
		Doc:    "Fails if the host still has a Node or an etcd member, and warns if it was not wiped. The host may be down.",
		Scope:  state.Targeted,
		Traits: state.Looks,
		Needs:  slices.Concat(kube.ToReadPublished, kube.ToRead),
		New:    func() state.State { return &gone{site: s} },
	}
}

type gone struct {
	state.Probe

	site *site.Site
}

func (g *gone) Check(ctx context.Context, call *state.Call) (state.Verdict, error) {
	name := call.Host.Name
	client, node, err := findNode(ctx, g.site, name)
	if node != nil {
		err = errors.New("its Node is still there")
	}
	if left := errors.Join(err, awaitNoMember(ctx, g.site, call)); left != nil {
		return state.Verdict{}, fmt.Errorf("%s has not left the cluster:\n%w\nmend the cause, and run `orchd remove %[1]s --force` again", name, left)
	}
	if server, _, err := client.PublishedAccess(ctx); err == nil && g.site.Endpoint(ctx, call, server, nil).CheckOutlives(call.Host) != nil {
		call.Warn("the cluster's own endpoint, %s, is %s: give that address to another control plane, or no kubelet reaches the API", server, name)
	}
	if why := g.unwiped(ctx, call); why != "" {
		call.Warn("%s was not wiped: %s. It holds the cluster's credentials, and its kubelet brings the Node back when it starts. "+
			"Erase its disk, or run `orchd remove %[1]s --force` again once it answers", name, why)
		return kit.Satisfied("out of the cluster, but not wiped")
	}
	return kit.Satisfied("nothing is left")
}

// unwiped says why the host may still have credentials, or nothing.
func (g *gone) unwiped(ctx context.Context, call *state.Call) string {
	if h := call.Host; !h.Up || h.LoginError != "" {
		return "it does not answer over SSH"
	}
	// One that was powered off since has been wiped, or the failure is listed.
	machine, err := kubeadm.Examine(ctx, g.site.SSH(call.Host))
	if err == nil && (machine.Enrolled || machine.ControlPlane()) {
		return "kubeadm reset did not finish"
	}
	return ""
}
