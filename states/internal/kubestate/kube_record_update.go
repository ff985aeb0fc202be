package kubestate

import (
	"context"
	"slices"
	"time"

	"orchd/engine/state"
	"orchd/modules/kube"
)

type recordUpdate struct {
	world   world
	Digests map[string]string `yaml:"digests" doc:"The spec that the host now has, as host.spec_digests gives it."`
}

// timeKey is the memo's key for the time of the update, which a late resume must not move.
const timeKey = "time"

const recordKind = "kube.record_update"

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
	err = writeRecord(ctx, client, call.Host, kube.Updated(revision, at))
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

func writeRecord(ctx context.Context, client *kube.Client, h *state.Host, change kube.RecordChange) error {
	if err := client.RecordOnNode(ctx, h.Name, change); !noNode(h, err) {
		return err
	}
	return client.RecordInLedger(ctx, h.Name, change)
}

// recordNeeds returns what the run's records need beyond the Nodes, so that a run
// without a spec needs no Secret, and one on Nodes alone no ConfigMap.
func recordNeeds(run *state.Run) (needs []kube.Permission) {
	hasSpec := func(step state.State) bool {
		record, ok := step.(*recordUpdate)
		return ok && len(record.Digests) > 0
	}
	hosts := slices.Concat(run.Uses[recordKind], run.Uses[dirtyKind])
	if len(run.Uses[dirtyKind]) > 0 || slices.ContainsFunc(hosts, func(h *state.Host) bool { return slices.ContainsFunc(run.Steps(h), hasSpec) }) {
		needs = append(needs, kube.ToRevise...)
	}
	if slices.ContainsFunc(hosts, func(h *state.Host) bool { return !h.Node && !h.Spare }) {
		needs = append(needs, kube.ToKeepLedger...)
	}
	return needs
}
