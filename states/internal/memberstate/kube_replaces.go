package memberstate

import (
	"context"
	"fmt"

	"orchd/engine/state"
	"orchd/modules/kube"
	"orchd/states/internal/kit"
	"orchd/states/site"
)

func kubeReplacesKind(s *site.Site) kit.Kind {
	return kit.Kind{
		Name:  "kube.replaces",
		Doc:   "Records that the host takes the place of a removed one. Later runs see that as the latter's replaced_by and replacement_due.",
		Scope: state.Targeted,
		Needs: kube.ToKeepLedger,
		New:   func() state.State { return &replaces{site: s} },
	}
}

type replaces struct {
	Removed string `yaml:"removed" arg:"required,host" doc:"The host that orchd has removed."`
	Due     bool   `yaml:"due" doc:"The join is still to be finished."`

	site *site.Site
}

func (r *replaces) Check(ctx context.Context, call *state.Call) (state.Verdict, error) {
	_, departure, err := r.departure(ctx)
	if departure != nil && departure.ReplacedBy == call.Host.Name && departure.ReplacementDue == r.Due {
		return kit.Satisfied("already noted")
	}
	return state.Verdict{Note: "note it as the replacement of " + r.Removed}, err
}

func (r *replaces) Apply(ctx context.Context, call *state.Call) (state.Outcome, error) {
	client, departure, err := r.departure(ctx)
	if err != nil {
		return state.Outcome{}, err
	}
	if departure == nil {
		return state.Outcome{}, state.Permanent(fmt.Errorf("orchd has not removed %s; it takes kube.node_removed first", r.Removed))
	}
	departure.ReplacedBy, departure.ReplacementDue = call.Host.Name, r.Due
	err = client.RecordDeparture(ctx, r.Removed, *departure)
	return state.Outcome{Changed: err == nil, Note: "noted as the replacement of " + r.Removed}, err
}

func (r *replaces) departure(ctx context.Context) (*kube.Client, *kube.Departure, error) {
	client, err := r.site.Kube()
	if err != nil {
		return nil, nil, err
	}
	departure, err := departureOf(ctx, client, r.Removed)
	return client, departure, err
}
