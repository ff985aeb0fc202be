package kubestate

import (
	"context"
	"slices"

	"orchd/engine/state"
	"orchd/modules/kube"
	"orchd/states/internal/kit"
)

func kubeRecordDirtyKind(w world) kit.Kind {
	return kit.Kind{
		Name:      "kube.record_dirty",
		Doc:       "Notes on a Node with another revision that its spec is changing, so that it stays stale even if the change is taken back.",
		Scope:     state.Targeted,
		Needs:     kube.ToHold,
		MoreNeeds: dirtyNeeds,
		New:       func() state.State { return &recordDirty{world: w} },
	}
}

// recordDirty has no Release: the mark must outlast a failure and an abort.
type recordDirty struct {
	world   world
	Digests map[string]string `yaml:"digests" arg:"required" doc:"The spec that the host is about to get, as host.spec_digests gives it."`
}

func (r *recordDirty) Check(ctx context.Context, call *state.Call) (state.Verdict, error) {
	client, err := r.world.Kube()
	if err != nil {
		return state.Verdict{}, err
	}
	record, err := readRecord(ctx, client, call.Host)
	if err != nil {
		return state.Verdict{}, err
	}
	if record.Dirty || record.Revision.ID == "" || len(r.Digests) == 0 {
		return kit.Satisfied("no revision to put in doubt")
	}
	key, err := client.RevisionKey(ctx)
	if err == nil && key.Revision(r.Digests).ID == record.Revision.ID {
		return kit.Satisfied("the spec is the recorded one")
	}
	return state.Verdict{Note: "note that its spec is changing"}, err
}

func (r *recordDirty) Apply(ctx context.Context, call *state.Call) (state.Outcome, error) {
	client, err := r.world.Kube()
	if err == nil {
		err = writeRecord(ctx, client, call, kube.Dirtied())
	}
	return state.Outcome{Changed: err == nil, Note: "its spec is changing"}, err
}

func dirtyNeeds(_ *state.Run, hosts []*state.Host) []kube.Permission {
	return slices.Concat(kube.ToRevise, ledgerNeeds(hosts))
}
