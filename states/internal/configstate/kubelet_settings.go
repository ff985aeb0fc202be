package configstate

import (
	"context"
	"encoding/json"

	"orchd/engine/state"
	"orchd/modules/host"
	"orchd/states/internal/kit"
	"orchd/states/internal/settings"
	"orchd/states/site"
)

func kubeletSettingsKind(s *site.Site) kit.Kind {
	return kit.Kind{
		Name:   "kubelet.settings",
		Doc:    "Lays the pillar's settings over the kubelet's file, for a later step that restarts the kubelet.",
		Scope:  state.Targeted,
		Traits: state.Login | state.Disrupts,
		New:    func() state.State { return &kubeletSettings{site: s} },
	}
}

type kubeletSettings struct {
	Pillar json.RawMessage `yaml:"pillar" doc:"The pillar, of which kubelet and the host's group's kubelet count."`

	site *site.Site
}

func (k *kubeletSettings) Validate() error {
	_, err := settings.ParsePillar(k.Pillar)
	return err
}

func (k *kubeletSettings) file(ctx context.Context, h *state.Host) (file host.File, differs bool, err error) {
	pillar, _ := settings.ParsePillar(k.Pillar) // Validate has judged it
	return pillar.KubeletFile(ctx, k.site.SSH(h), h)
}

func (k *kubeletSettings) Check(ctx context.Context, call *state.Call) (state.Verdict, error) {
	file, differs, err := k.file(ctx, call.Host)
	if err != nil || differs {
		return state.Verdict{Note: "write " + file.Path}, err
	}
	return kit.Satisfied("the file has the settings")
}

// Apply keeps nothing for a rollback, which cannot take back the upgrade that wrote the file.
func (k *kubeletSettings) Apply(ctx context.Context, call *state.Call) (state.Outcome, error) {
	file, _, err := k.file(ctx, call.Host)
	if err == nil {
		err = file.Write(ctx, k.site.SSH(call.Host))
	}
	return state.Outcome{Changed: err == nil, Note: "wrote " + file.Path}, err
}
