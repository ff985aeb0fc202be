package kubestate

import (
	"context"

	"orchd/engine/state"
	"orchd/modules/kube"
)

const dirtyKind = "kube.record_dirty"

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
		return satisfied("no revision to put in doubt"), nil
	}
	key, err := client.RevisionKey(ctx)
	if err == nil && key.Revision(r.Digests).ID == record.Revision.ID {
		return satisfied("the spec is the recorded one"), nil
	}
	return state.Verdict{Note: "note that its spec is changing"}, err
}

func (r *recordDirty) Apply(ctx context.Context, call *state.Call) (state.Outcome, error) {
	client, err := r.world.Kube()
	if err == nil {
		err = writeRecord(ctx, client, call.Host, kube.Dirtied())
	}
	return state.Outcome{Changed: err == nil, Note: "its spec is changing"}, err
}
