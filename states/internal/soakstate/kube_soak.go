// Package soakstate holds kube.soak, which watches a canary in service.
package soakstate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"orchd/engine/state"
	"orchd/modules/host"
	"orchd/modules/kube"
	"orchd/states/internal/comeback"
	"orchd/states/internal/gatestate"
	"orchd/states/internal/kit"
	"orchd/states/internal/proof"
	"orchd/states/site"
)

// Kinds returns the kinds of this package. s may be nil as long as none of them is run.
func Kinds(s *site.Site) []kit.Kind {
	return []kit.Kind{{
		Name: "kube.soak",
		Doc: "Watches a canary after its uncordon, with a pod moved onto it if it has none, and cordons it again if it does worse than the untouched Nodes. " +
			"A Node that an earlier run left cordoned is watched too; any other passes.",
		Scope: state.Targeted, Traits: state.Validates,
		Needs: slices.Concat(kube.ToHold, kube.ToDrain, kube.ToForecast, kube.ToSurvey),
		New:   func() state.State { return &soak{site: s, Timeout: 10 * time.Minute, GateTimeout: 30 * time.Minute} },
	}}
}

// soak keeps no memo, so that a resume begins the watch afresh.
type soak struct {
	site        *site.Site
	Duration    time.Duration   `yaml:"duration" arg:"required,short" doc:"How long the Node must stay well, at a stretch."`
	Timeout     time.Duration   `yaml:"timeout" doc:"How long it may be unwell or unreadable, or a pod on it take to start."`
	Gates       gatestate.Gates `yaml:"gates" doc:"What must stay open meanwhile. A no_pods gate only keeps pods from being moved off its Nodes."`
	GateTimeout time.Duration   `yaml:"gate_timeout" doc:"How long a gate may be closed."`
}

func (s *soak) Validate() error {
	return cmp.Or(kit.Positive("duration", s.Duration), kit.Positive("timeout", s.Timeout), kit.Positive("gate_timeout", s.GateTimeout))
}

func (s *soak) Check(_ context.Context, call *state.Call) (state.Verdict, error) {
	switch {
	case call.Run.ID == "":
		return state.Verdict{Note: fmt.Sprintf("watch it for %s, if it is a canary", s.Duration)}, nil
	case !call.Canary && !call.Host.LeftCordoned():
		return kit.Satisfied("not a canary")
	case !call.Host.Node && !call.Run.Does(state.Joins, call.Host):
		call.Warn("%s is the canary, but is not soaked, since it is no Node", call.Host.Name)
		return kit.Satisfied("not a Node")
	}
	return state.Verdict{Note: fmt.Sprintf("watch it for %s", s.Duration)}, nil
}

func (s *soak) Apply(ctx context.Context, call *state.Call) (state.Outcome, error) {
	client, err := s.site.Kube()
	if err != nil {
		return state.Outcome{}, err
	}
	// A new run must not take a canary for proven whose watch was cut short.
	if err := client.SetNotes(ctx, call.Host.Name, map[kube.Note]string{kube.SoakNote: call.Run.ID}); err != nil {
		return state.Outcome{}, err
	}
	exam := proof.For(s.site).InService(call, call.Host)
	w, feed := s.newWatch(ctx, client, call, exam)
	fault := w.run(ctx)
	outcome := state.Outcome{Output: feed.account()}
	if fault == nil {
		outcome.Note = fmt.Sprintf("well for %s, %s", s.Duration, feed.load)
		return outcome, client.SetNotes(ctx, call.Host.Name, map[kube.Note]string{kube.SoakNote: ""})
	}
	if _, other := errors.AsType[notItsFault](fault); other || ctx.Err() != nil {
		return outcome, fault
	}
	fault = fmt.Errorf("%s has failed its soak: %w", call.Host.Name, explain(ctx, exam, fault))
	return outcome, state.Permanent(comeback.Condemn(ctx, client, call, call.Host.Name, fault))
}

func (s *soak) newWatch(ctx context.Context, client *kube.Client, call *state.Call, exam *proof.Exam) (*watch, *feeder) {
	prover := proof.For(s.site)
	changed := func(node string) bool { return node == call.Host.Name || comeback.Changed(client, call.Run, node) }

	units := newUnitWatch(call, changed, func(h *state.Host) host.Runner { return s.site.SSH(h) })
	units.excused = exam.UnitWasBroken
	units.words = func(ctx context.Context, unit string) string { return prover.UnitWords(ctx, call.Host, unit) }
	exam.ExcusedUnit = func(name string) bool { return units.failsElsewhereToo(ctx, name) }

	pods := newPodWatch(client, call, changed, s.Timeout)
	pods.wasBroken = exam.WasBroken
	pods.words = func(ctx context.Context, p kube.Replica) string {
		return prover.PodWords(ctx, call.Host, p.Namespace, p.Name)
	}
	exam.Excused = func(fault *kube.PodFault) bool { return pods.excuses(ctx, fault) }

	feed := &feeder{podWatch: pods}
	gates := func(ctx context.Context) (err error) {
		// The pod that is being moved may itself close one.
		if feed.spared, err = s.Gates.Ask(ctx, s.site); err != nil && feed.move == nil {
			return closedGate{err}
		}
		return nil
	}
	return &watch{
		reporter: call, duration: s.Duration, timeout: s.Timeout, gateTimeout: s.GateTimeout,
		signs: []sign{units.look, exam.LookAgain, pods.look, gates, feed.look}, unfinished: pods.starting,
	}, feed
}
