package rescuestate

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"orchd/engine/state"
	"orchd/modules/kube"
	"orchd/states/internal/kit"
	"orchd/states/internal/triage"
	"orchd/states/site"
)

func rescueTidiedKind(s *site.Site) kit.Kind {
	return onHost("rescue.tidied", "Lifts the cordons and taints of orchd's that a restore has brought back, and names the Nodes that differ from the backup's.",
		func() state.State { return &tidied{step{s, triage.Tidy, "lift orchd's restored cordons"}} })
}

type tidied struct{ step }

func (t *tidied) Apply(ctx context.Context, call *state.Call) (state.Outcome, error) {
	client, err := t.connect(ctx, call)
	if err != nil {
		return state.Outcome{}, err
	}
	defer client.Close()
	var nodes []kube.Node
	if err := kit.Await(ctx, call, patience, func(ctx context.Context) (err error) { nodes, err = client.Nodes(ctx); return err }); err != nil {
		return state.Outcome{}, err
	}
	lifted := 0
	for _, node := range nodes {
		i := slices.IndexFunc(call.Run.Hosts, func(h *state.Host) bool { return nodeOf(h) == node.Name })
		switch {
		case i < 0 || !call.Run.Hosts[i].Up:
			call.Warn("the backup has the Node %s, whose host has gone or does not answer; `orchd remove %[1]s --force` gives it up", node.Name)
		case node.Maintenance() != nil || node.Quarantined:
			call.Warn("%s stays cordoned, since it was in maintenance or in quarantine at the time of the backup; `orchd status` says how to end that", node.Name)
		case node.Hold != nil:
			err, lifted = errors.Join(err, client.Uncordon(ctx, node.Name)), lifted+1
		}
	}
	for _, h := range call.Run.Hosts {
		if h.Node && !slices.ContainsFunc(nodes, func(n kube.Node) bool { return n.Name == nodeOf(h) && n.Created.Before(call.Run.Started) }) {
			call.Warn("the backup lacks the Node %s, which registers again without its labels and taints", nodeOf(h))
		}
	}
	return changed(fmt.Sprintf("lifted %d of orchd's cordons", lifted), errors.Join(err, client.Sweep(ctx)))
}
