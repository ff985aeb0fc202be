package rescuestate

import (
	"context"

	"orchd/engine/state"
	"orchd/states/internal/kit"
	"orchd/states/internal/triage"
	"orchd/states/site"
)

func rescuePutBackKind(s *site.Site) kit.Kind {
	return onHost("rescue.put_back", "Sets etcd's folder aside, and moves the one that an earlier run set aside back into its place.",
		func() state.State { return &putBack{step{s, triage.PutBack, "put the old data back"}} })
}

type putBack struct{ step }

func (p *putBack) Apply(ctx context.Context, call *state.Call) (state.Outcome, error) {
	return changed("etcd's data is as before run "+call.Host.Facts[triage.UndoesFact], p.runInData(ctx, call, "put_back", ""))
}
