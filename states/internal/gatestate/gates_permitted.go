package gatestate

import (
	"context"
	"fmt"

	"orchd/engine/state"
	"orchd/modules/kube"
	"orchd/states/internal/kit"
	"orchd/states/site"
)

func gatesPermittedKind(s *site.Site) kit.Kind {
	return kit.Kind{
		Name:   "gates.permitted",
		Doc:    "Checks that the kubeconfig's user may make the API calls that the gates need.",
		Traits: state.Looks,
		New:    func() state.State { return &permitted{site: s} },
	}
}

// permitted does for gates what kube.permitted does for kinds. What they need depends on their arguments.
type permitted struct {
	state.Probe
	Gates []gate `yaml:"gates" doc:"The gates, as gates.open takes them."`

	site *site.Site
}

func (p *permitted) Check(ctx context.Context, _ *state.Call) (state.Verdict, error) {
	var needed []kube.Permission
	for i := range p.Gates {
		needed = append(needed, p.Gates[i].permissions()...)
	}
	if len(needed) == 0 {
		return kit.Satisfied("no gate reads the Kubernetes API")
	}
	client, err := p.site.Kube()
	if err != nil {
		return state.Verdict{}, err
	}
	denied, err := client.Denied(ctx, needed)
	if err != nil {
		return state.Verdict{}, err
	}
	if len(denied) > 0 {
		return state.Verdict{}, state.Permanent(fmt.Errorf("a gate could never open; grant the kubeconfig's user %q", denied))
	}
	return kit.Satisfied("the gates may read what they need")
}
