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
	change := kube.Updated(revision, at)
	if err = client.RecordOnNode(ctx, call.Host.Name, change); noNode(call.Host, err) {
		err = client.RecordInLedger(ctx, call.Host.Name, change)
	}
	return state.Outcome{Changed: err == nil, Note: note}, err
}

// recordNeeds returns what the run's records need beyond the Nodes, so that a run
// without a spec needs no Secret, and one on Nodes alone no ConfigMap.
func recordNeeds(run *state.Run) (needs []kube.Permission) {
	hasSpec := func(step state.State) bool {
		record, ok := step.(*recordUpdate)
		return ok && len(record.Digests) > 0
	}
	hosts := run.Uses[recordKind]
	if slices.ContainsFunc(hosts, func(h *state.Host) bool { return slices.ContainsFunc(run.Steps(h), hasSpec) }) {
		needs = append(needs, kube.ToRevise...)
	}
	if slices.ContainsFunc(hosts, func(h *state.Host) bool { return !h.Node && !h.Spare }) {
		needs = append(needs, kube.ToKeepLedger...)
	}
	return needs
}
