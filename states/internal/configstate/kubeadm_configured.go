package configstate

import (
	"context"
	"errors"
	"strings"
	"time"

	"orchd/engine/state"
	"orchd/states/internal/kit"
	"orchd/states/internal/settings"
	"orchd/states/site"
)

func kubeadmConfiguredKind(s *site.Site) kit.Kind {
	return kit.Kind{
		Name: "kubeadm.configured",
		Doc: "Gives the host's static pods and its kubelet the settings of the cluster's configuration, with the pillar over it. " +
			"The host itself puts each file back unless its component proves healthy.",
		Scope:  state.Targeted,
		Traits: state.Login | state.Disrupts | state.RestartsControlPlane,
		Needs:  settings.ToLoad,
		New:    func() state.State { return &configured{site: s, RevertAfter: defaultRevertAfter} },
	}
}

type configured struct {
	Wanted      `yaml:",inline"`
	RevertAfter time.Duration `yaml:"revert_after" doc:"How long each component may take to prove healthy."`

	site *site.Site
}

func (c *configured) Validate() error {
	const shortest = 10 * time.Second
	if c.RevertAfter < shortest {
		return errors.New("revert_after must be at least 10s, which any component needs to prove healthy")
	}
	return c.Wanted.Validate()
}

func (c *configured) Check(ctx context.Context, call *state.Call) (state.Verdict, error) {
	undecided, err := swapper(c.site, call, c.RevertAfter).Undecided(ctx)
	if err != nil || undecided {
		return state.Verdict{Note: "wait for an earlier swap"}, err
	}
	changes, err := c.changes(ctx, c.site, call.Host)
	return state.Verdict{Satisfied: len(changes) == 0, Note: describe(changes)}, err
}

func (c *configured) Apply(ctx context.Context, call *state.Call) (state.Outcome, error) {
	host := swapper(c.site, call, c.RevertAfter)
	kept, err := host.Await(ctx)
	if err != nil {
		return state.Outcome{}, err
	}
	changes, err := c.changes(ctx, c.site, call.Host)
	if err == nil {
		err = c.judge(ctx, c.site, call, changes)
	}
	if err != nil && kept == "" {
		err = kit.Refused(err)
	}
	if err != nil {
		return state.Outcome{}, err
	}
	for _, change := range changes {
		if err := host.Swap(ctx, change); err != nil {
			return state.Outcome{}, err
		}
	}
	return state.Outcome{Changed: kept != "" || len(changes) > 0, Note: describe(changes)}, nil
}

func (c *configured) FileChanges(ctx context.Context, call *state.Call) (files []state.FileChange, err error) {
	changes, err := c.changes(ctx, c.site, call.Host)
	for _, change := range changes {
		files = append(files, state.FileChange{
			Path: change.Path, Old: &state.FileVersion{Content: new(string(change.Old))}, New: &state.FileVersion{Content: new(string(change.New))},
		})
	}
	return files, err
}

// Parts tells this change from others, so that one that was rolled back is not tried again.
func (c *configured) Parts(h *state.Host) (parts []string) {
	pillar, _ := settings.ParsePillar(c.Pillar) // Validate has judged it
	for _, overlay := range pillar.For(h) {
		parts = append(parts, "settings "+string(overlay))
	}
	return parts
}

func describe(changes []settings.Change) string {
	if len(changes) == 0 {
		return "it has the settings"
	}
	texts := make([]string, len(changes))
	for i, change := range changes {
		texts[i] = change.String()
	}
	return strings.Join(texts, "; ")
}
