package kubestate

import (
	"context"

	"orchd/engine/state"
	"orchd/modules/kube"
	"orchd/states/internal/kit"
)

func kubeMigrationKind(w world) kit.Kind {
	return kit.Kind{
		Name:   "kube.migration",
		Doc:    "Records on the Node whether its migrations are still to run. Later runs see that as host.migration_due.",
		Scope:  state.Targeted,
		Traits: state.TracksMigrations,
		Needs:  kube.ToHold,
		New:    func() state.State { return &migration{world: w} },
	}
}

// migration keeps a debt on the Node, since the run that follows a failed one finds the control planes up to date.
type migration struct {
	world world
	Due   bool `yaml:"due" arg:"required" doc:"Whether the migrations are still to run."`
}

func (m *migration) note() string {
	if m.Due {
		return "migrations are due"
	}
	return "migrations are done"
}

func (m *migration) Check(ctx context.Context, call *state.Call) (state.Verdict, error) {
	return checkNode(ctx, m.world, call, func(_ *kube.Client, node kube.Node) (state.Verdict, error) {
		return state.Verdict{Satisfied: node.MigrationDue() == m.Due, Note: m.note()}, nil
	})
}

func (m *migration) Apply(ctx context.Context, call *state.Call) (state.Outcome, error) {
	client, err := m.world.Kube()
	if err != nil {
		return state.Outcome{}, err
	}
	err = client.RecordOnNode(ctx, call.Host.Name, kube.Migration(m.Due))
	return state.Outcome{Changed: err == nil, Note: m.note()}, err
}
