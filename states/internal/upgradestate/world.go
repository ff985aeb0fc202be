package upgradestate

import (
	"context"

	"orchd/engine/state"
	"orchd/modules/host"
	"orchd/modules/kube"
	"orchd/states/internal/hoststate"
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
