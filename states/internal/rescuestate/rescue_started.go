package rescuestate

import (
	"context"

	"orchd/engine/state"
	"orchd/states/internal/kit"
	"orchd/states/internal/triage"
	"orchd/states/site"
)

func rescueStartedKind(s *site.Site) kit.Kind {
	return onHost("rescue.started", "Starts the units that the diagnosis found stopped, and the kubelet.",
		func() state.State { return &started{step: step{site: s}} })
}

type started struct {
	Again bool `yaml:"again" doc:"Restart the kubelet, so that it forgets the pods that a new etcd does not know."`
	step
}

func (s *started) Check(_ context.Context, call *state.Call) (state.Verdict, error) {
	if s.Again {
		return state.Verdict{Note: "restart the kubelet"}, prescribed(call, triage.Restart)
	}
	return state.Verdict{Note: "start what is stopped"}, prescribed(call, triage.Start)
}

func (s *started) Apply(ctx context.Context, call *state.Call) (state.Outcome, error) {
	if s.Again {
		_, err := s.run(ctx, call, "systemctl restart kubelet", nil, "")
		return changed("restarted the kubelet", err)
	}
	return changed("started", s.start(ctx, call))
}

func (s step) start(ctx context.Context, call *state.Call) error {
	_, err := s.run(ctx, call, "start $ORCHD_UNITS kubelet", env{"ORCHD_UNITS": call.Host.Facts[triage.UnitsFact]}, "")
	return err
}
