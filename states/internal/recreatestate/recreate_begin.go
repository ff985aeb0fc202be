package recreatestate

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"orchd/engine/state"
	"orchd/modules/kube"
	"orchd/states/internal/kit"
	"orchd/states/site"
)

func recreateBeginKind(s *site.Site) kit.Kind {
	return kit.Kind{
		Name:   "recreate.begin",
		Doc:    "Notes on a cordoned Node that it is being recreated, so that any later run finishes that.",
		Scope:  state.Targeted,
		Traits: state.Prepares | state.Recreates,
		Needs:  slices.Concat(kube.ToFindLocalData, kube.ToHold),
		New:    func() state.State { return &begin{site: s} },
	}
}

// begin needs no Release: its note goes with the cordon.
type begin struct {
	AbandonData bool `yaml:"abandon_data" doc:"Accept that the data in the Node's local persistent volumes is lost."`

	site *site.Site
}

func (b *begin) Check(ctx context.Context, call *state.Call) (state.Verdict, error) {
	if call.Host.Self {
		return state.Verdict{}, state.Permanent(errSelf(call.Host))
	}
	b.site.SSH(call.Host).RefuseNewKeys()
	client, err := b.site.Kube()
	if err != nil {
		return state.Verdict{}, err
	}
	node, err := client.Node(ctx, call.Host.Name)
	switch {
	case errors.Is(err, kube.ErrNotFound), err == nil && node.Recreating():
		return kit.Satisfied("already begun")
	case err != nil:
		return state.Verdict{}, err
	}
	// Pods from the Nodes before it may have brought data here since the pre-checks.
	return state.Verdict{Note: "note that it is being recreated"}, b.checkData(ctx, call, client, node)
}

func (b *begin) Apply(ctx context.Context, call *state.Call) (state.Outcome, error) {
	client, err := b.site.Kube()
	if err == nil {
		err = client.BeginRecreation(ctx, call.Host.Name)
	}
	return state.Outcome{Changed: err == nil, Note: "being recreated"}, err
}

func (b *begin) checkData(ctx context.Context, reporter state.Reporter, client *kube.Client, node kube.Node) error {
	volumes, err := client.LocalData(ctx, node)
	switch {
	case err != nil || volumes == "":
		return err
	case !b.AbandonData:
		return state.Permanent(fmt.Errorf(
			"%s holds local persistent volumes that are in use: %s; move their data, or give it up with abandon_data=true", node.Name, volumes))
	}
	reporter.Warn("the data in these local volumes on %s is abandoned: %s", node.Name, volumes)
	return nil
}

func errSelf(h *state.Host) error {
	return fmt.Errorf("orchd runs on %s and will not recreate it; run it from another machine, or add --limit 'not %[1]s'", h.Name)
}
