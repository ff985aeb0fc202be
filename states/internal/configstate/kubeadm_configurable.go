package configstate

import (
	"context"

	"orchd/engine/state"
	"orchd/states/internal/kit"
	"orchd/states/internal/settings"
	"orchd/states/site"
)

func kubeadmConfigurableKind(s *site.Site) kit.Kind {
	return kit.Kind{
		Name: "kubeadm.configurable",
		Doc: "A pre-check for kubeadm.configured: refuses what cannot be changed safely, what would lose a hand edit, and what the component's own program does not take. " +
			"Without a target it judges only the pillar.",
		Traits: state.Looks | state.Login,
		Needs:  settings.ToLoad,
		New:    func() state.State { return &configurable{site: s} },
	}
}

type configurable struct {
	state.Probe
	Wanted `yaml:",inline"`

	site *site.Site
}

func (c *configurable) Check(ctx context.Context, call *state.Call) (state.Verdict, error) {
	if call.Host == nil {
		_, err := settings.Load(ctx, c.site, c.Pillar, c.Patches)
		return state.Verdict{Satisfied: true, Note: "the pillar fits the cluster's configuration"}, err
	}
	if leftAlone(call) {
		return kit.Satisfied("the run leaves it alone")
	}
	changes, err := c.changes(ctx, c.site, call.Host)
	if err == nil {
		err = c.judge(ctx, c.site, call, changes)
	}
	return state.Verdict{Satisfied: true, Note: describe(changes)}, err
}
