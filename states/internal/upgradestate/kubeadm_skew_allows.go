package upgradestate

import (
	"context"

	"orchd/engine/state"
	"orchd/modules/kube"
	"orchd/states/internal/kit"
)

func kubeadmSkewAllowsPolicy(w world) kit.Policy {
	return kit.Policy{
		Name:  "kubeadm.skew_allows",
		Doc:   "Leaves every host out if, for a host that the run has left out, no API server may take the version.",
		Needs: kube.ToUpgrade,
		New:   func() state.Policy { return &skewAllows{Goal{world: w}} },
	}
}

type skewAllows struct {
	Goal `yaml:",inline"`
}

func (s *skewAllows) Admit(ctx context.Context, queue *state.Queue) (state.Ruling, error) {
	// With no host left out, the pre-check's judgement stands.
	if len(queue.LeftOut) == 0 {
		return state.Ruling{Start: queue.Candidates}, nil
	}
	cluster, err := s.versions(ctx, queue.Run)
	if err != nil {
		return state.Ruling{}, err
	}
	return leaveOutFor(queue, s.checkSkew(cluster, kit.Names(queue.Waiting)...)), nil
}

// leaveOutFor lets the candidates start if there is no problem.
func leaveOutFor(queue *state.Queue, problem error) (ruling state.Ruling) {
	if problem == nil {
		return state.Ruling{Start: queue.Candidates}
	}
	for _, h := range queue.Waiting {
		ruling.LeaveOut = append(ruling.LeaveOut, state.Exclusion{Host: h.Name, Reason: problem.Error()})
	}
	return ruling
}
