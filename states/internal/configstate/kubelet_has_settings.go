package configstate

import (
	"context"
	"encoding/json"
	"fmt"

	"orchd/engine/state"
	"orchd/states/internal/kit"
	"orchd/states/site"
)

func kubeletHasSettingsKind(s *site.Site) kit.Kind {
	return kit.Kind{
		Name:   "kubelet.has_settings",
		Doc:    "A pre-check for kubelet.settings, which has no revert: refuses settings that the kubelet does not run with already.",
		Scope:  state.Targeted,
		Traits: state.Looks | state.Login,
		New:    func() state.State { return &hasSettings{site: s} },
	}
}

type hasSettings struct {
	state.Probe

	Pillar json.RawMessage `yaml:"pillar" doc:"The pillar, of which kubelet and the host's group's kubelet count."`

	site *site.Site
}

func (h *hasSettings) step() *kubeletSettings { return &kubeletSettings{h.Pillar, h.site} }

func (h *hasSettings) Validate() error { return h.step().Validate() }

func (h *hasSettings) Check(ctx context.Context, call *state.Call) (state.Verdict, error) {
	if leftAlone(call) {
		return kit.Satisfied("the run leaves it alone")
	}
	verdict, err := h.step().Check(ctx, call)
	if err == nil && !verdict.Satisfied {
		err = state.Permanent(fmt.Errorf("the kubelet on %s does not yet have the pillar's settings; first `orchd run reconfigure`", call.Host.Name))
	}
	return verdict, err
}
