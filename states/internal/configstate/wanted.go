package configstate

import (
	"context"
	"encoding/json"
	"errors"

	"orchd/engine/state"
	"orchd/modules/kubeadm"
	"orchd/states/internal/settings"
	"orchd/states/site"
)

// Wanted holds the arguments that say which settings the hosts are to have.
type Wanted struct {
	Pillar       json.RawMessage `yaml:"pillar" doc:"The pillar, whose kubeadm and kubelet, and whose groups' kubelet, are laid over the cluster's configuration."`
	Patches      string          `yaml:"patches" doc:"A folder on every control plane with patches for kubeadm."`
	DiscardEdits bool            `yaml:"discard_edits" doc:"Give up the settings that only the host has."`
}

// Validate refuses a pillar of the wrong shape.
func (w *Wanted) Validate() error {
	_, err := settings.ParsePillar(w.Pillar)
	return errors.Join(err, kubeadm.ValidatePatches(w.Patches))
}

func (w *Wanted) changes(ctx context.Context, s *site.Site, h *state.Host) ([]settings.Change, error) {
	configuration, err := settings.Load(ctx, s, w.Pillar, w.Patches)
	if err != nil {
		return nil, err
	}
	return configuration.Changes(ctx, h)
}

// judge returns every reason not to make the changes.
func (w *Wanted) judge(ctx context.Context, s *site.Site, call *state.Call, changes []settings.Change) (refusals error) {
	h := call.Host
	for _, change := range changes {
		err := errors.Join(change.Refusal(h.Name, w.DiscardEdits), change.CheckProbe())
		if err == nil {
			err = change.Ask(ctx, s.SSH(h), call)
		}
		refusals = errors.Join(refusals, err)
	}
	return refusals
}
