package upgradestate

import (
	"context"
	"fmt"

	"orchd/engine/state"
	"orchd/modules/host"
	"orchd/modules/kube"
	"orchd/modules/kubeadm/upgrade"
	"orchd/states/internal/hoststate"
	"orchd/states/internal/verdict"
	"orchd/states/site"
)

// A world is what these kinds need of the site.
type world interface {
	ClearToHalt(ctx context.Context, call *state.Call, allowDowntime bool) (done func(), err error)
	AwaitMember(ctx context.Context, call *state.Call, h *state.Host) error
	api() (api, error)
	shell(h *state.Host) host.Runner
	// due is the verdict of a Check whose Apply runs one script through receipted.
	due(ctx context.Context, call *state.Call, note string) (state.Verdict, error)
	receipted(call *state.Call) host.Runner
	absentAddons(ctx context.Context) (verdict.Addons, error)
	// etcdVersions has each member's, by its name.
	etcdVersions(ctx context.Context) (map[string]*upgrade.Version, error)
}

// api is the part of *kube.Client that these kinds use.
type api interface {
	Node(ctx context.Context, name string) (kube.Node, error)
	Nodes(ctx context.Context) ([]kube.Node, error)
	ControlPlaneTags(ctx context.Context) (map[string][]string, error)
	PublishedConfiguration(ctx context.Context) (string, error)
	CheckDrained(ctx context.Context, node string) (warnings []string, err error)
}

type liveSite struct{ *site.Site }

func (s liveSite) api() (api, error) { return s.Kube() }

func (s liveSite) shell(h *state.Host) host.Runner { return s.SSH(h) }

func (s liveSite) due(ctx context.Context, call *state.Call, note string) (state.Verdict, error) {
	return hoststate.DueOnce(ctx, s.Site, call, note)
}

func (s liveSite) receipted(call *state.Call) host.Runner { return hoststate.Repeatable(s.Site, call) }

func (s liveSite) absentAddons(ctx context.Context) (verdict.Addons, error) {
	client, err := s.Kube()
	if err != nil {
		return nil, err
	}
	return verdict.AbsentAddons(ctx, client.API())
}

func (s liveSite) etcdVersions(ctx context.Context) (map[string]*upgrade.Version, error) {
	membership, err := s.Membership(ctx)
	if err != nil {
		return nil, err
	}
	versions := map[string]*upgrade.Version{}
	for _, member := range membership.Members {
		usage, err := membership.Cluster.Usage(ctx, member)
		if err != nil {
			return nil, fmt.Errorf("asking etcd member %s for its version: %w", member, err)
		}
		if versions[member.Name] = upgrade.Oldest(usage.Version); versions[member.Name] == nil {
			return nil, fmt.Errorf("etcd member %s gives %q for its version", member, usage.Version)
		}
	}
	return versions, nil
}
