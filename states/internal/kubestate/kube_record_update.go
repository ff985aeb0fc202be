package kubestate

import (
	"context"
	"slices"
	"time"

	"orchd/engine/state"
	"orchd/modules/kube"
	"orchd/states/internal/kit"
)

func kubeRecordUpdateKind(w world) kit.Kind {
	return kit.Kind{
		Name:      "kube.record_update",
		Doc:       "Records the time and the spec's revision on the Node, and clears an operator's request for an update.",
		Scope:     state.Targeted,
		Traits:    state.Updates,
		Needs:     kube.ToHold,
		MoreNeeds: updateNeeds,
		New:       func() state.State { return &recordUpdate{world: w} },
	}
}

type recordUpdate struct {
	world   world
	Digests map[string]string `yaml:"digests" doc:"The spec that the host now has, as host.spec_digests gives it."`
}

// timeKey is the memo's key for the time of the update, which a late resume must not move.
const timeKey = "time"

func (r *recordUpdate) Check(context.Context, *state.Call) (state.Verdict, error) {
	return state.Verdict{Note: "record the update", Memo: state.Memo{timeKey: time.Now().Format(time.RFC3339Nano)}}, nil
}

func (r *recordUpdate) Apply(ctx context.Context, call *state.Call) (state.Outcome, error) {
	client, err := r.world.Kube()
	if err != nil {
		return state.Outcome{}, err
	}
	at, err := time.Parse(time.RFC3339Nano, call.Memo[timeKey])
	if err != nil {
		return state.Outcome{}, err
	}
	var revision kube.Revision
	note := "recorded the update"
	if len(r.Digests) > 0 {
		key, err := client.EnsureRevisionKey(ctx)
		if err != nil {
			return state.Outcome{}, err
		}
		revision = key.Revision(r.Digests)
		note = "recorded revision " + revision.ID
	}
	err = writeRecord(ctx, client, call, kube.Updated(revision, at))
	return state.Outcome{Changed: err == nil, Note: note}, err
}

func readRecord(ctx context.Context, client *kube.Client, h *state.Host) (kube.Record, error) {
	if node, err := client.Node(ctx, h.Name); !noNode(h, err) {
		return node.Record(), err
	}
	ledger, err := client.Ledger(ctx)
	if err != nil {
		return kube.Record{}, err
	}
	record, _ := ledger.Record(h.Name) // a damaged entry has no revision, and the next write replaces it
	return record, nil
}

func writeRecord(ctx context.Context, client *kube.Client, call *state.Call, change kube.RecordChange) error {
	return client.EditRecord(ctx, call.Host.Name, call.Host.Node, change.KeptFor(call.Run.ID))
}

// updateNeeds asks for the Secret only where there is a spec.
func updateNeeds(run *state.Run, hosts []*state.Host) []kube.Permission {
	hasSpec := func(step state.State) bool {
		record, ok := step.(*recordUpdate)
		return ok && len(record.Digests) > 0
	}
	if slices.ContainsFunc(hosts, func(h *state.Host) bool { return slices.ContainsFunc(run.Steps(h), hasSpec) }) {
		return slices.Concat(kube.ToRevise, ledgerNeeds(hosts))
	}
	return ledgerNeeds(hosts)
}

// ledgerNeeds asks for the ConfigMap only where a host has no Node to keep its record.
func ledgerNeeds(hosts []*state.Host) []kube.Permission {
	if slices.ContainsFunc(hosts, func(h *state.Host) bool { return !h.Node && !h.Spare }) {
		return kube.ToKeepLedger
	}
	return nil
}
