package kubestate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"orchd/engine/state"
	"orchd/modules/kube"
	"orchd/modules/kubeadm/layout"
	"orchd/modules/ssh"
	"orchd/states/internal/kit"
	"orchd/states/internal/proof"
)

const (
	parallelHosts = 32
	shownProblems = 10
	// explainedProblems is of how many hosts the logs are fetched.
	explainedProblems = 3
	// lookTimeout keeps one silent host from using up the whole wait in a single look.
	lookTimeout = 30 * time.Second
	loopback    = "127.0.0.1"
)

// A validation checks hosts until each has been seen to work.
type validation struct {
	world   world
	client  *kube.Client
	pending []*state.Host
	exams   map[string]*proof.Exam
	// problems holds the last one of each pending host.
	problems map[string]error
}

// newValidation returns one that the caller must end. probePod says which hosts get one.
func newValidation(w world, client *kube.Client, call *state.Call, hosts []*state.Host, probePod func(*state.Host) bool) *validation {
	v := &validation{world: w, client: client, pending: hosts, exams: map[string]*proof.Exam{}, problems: map[string]error{}}
	for _, h := range hosts {
		v.exams[h.Name] = w.prover().Examine(call, h, probePod(h))
	}
	return v
}

// end removes the probe pods, and adds its causes to the error of the wait.
func (v *validation) end(ctx context.Context, err error) error {
	switch {
	case err == nil:
	case len(v.exams) == 1 && len(v.pending) == 1:
		err = v.exams[v.pending[0].Name].Explain(ctx, err)
	default:
		for _, h := range v.pending[:min(len(v.pending), explainedProblems)] {
			problem := v.problems[h.Name]
			if explained := v.exams[h.Name].Explain(ctx, problem); problem != nil && explained.Error() != problem.Error() {
				err = errors.Join(err, explained)
			}
		}
	}
	for _, exam := range v.exams {
		exam.End(ctx)
	}
	return err
}

// look checks the pending hosts, and returns the problems of those that stay pending.
func (v *validation) look(ctx context.Context) error {
	err := v.lookOnce(ctx)
	if errors.Is(err, proof.ErrLookAgain) {
		return v.lookOnce(ctx)
	}
	return err
}

func (v *validation) lookOnce(ctx context.Context) error {
	health, err := v.client.Survey(ctx, kit.Names(v.pending))
	if err != nil {
		// The host that was changed may be why the API does not answer.
		if len(v.pending) == 1 {
			return cmp.Or(v.exams[v.pending[0].Name].LookAtHost(ctx), err)
		}
		return err
	}
	problems := make([]error, len(v.pending))
	var group errgroup.Group
	group.SetLimit(parallelHosts)
	for i, h := range v.pending {
		group.Go(func() error { problems[i] = v.checkHost(ctx, h, health[h.Name]); return nil })
	}
	_ = group.Wait() // the errors are in problems

	var pending []*state.Host
	for i, h := range v.pending {
		if problems[i] == nil {
			continue
		}
		if pending = append(pending, h); ctx.Err() == nil {
			v.problems[h.Name] = problems[i]
		}
	}
	v.pending = pending
	return joinSome(problems)
}

// joinSome joins the first problems and counts the rest, which may be thousands.
func joinSome(problems []error) error {
	problems = slices.DeleteFunc(problems, func(err error) bool { return err == nil })
	if more := len(problems) - shownProblems; more > 0 {
		problems = append(problems[:shownProblems], fmt.Errorf("and %d more", more))
	}
	return errors.Join(problems...)
}

func (v *validation) checkHost(ctx context.Context, h *state.Host, health kube.Health) error {
	switch {
	case noNode(h, health.Problem):
		ctx, cancel := context.WithTimeout(ctx, lookTimeout)
		defer cancel()
		return v.world.CheckMember(ctx, h)
	case errors.Is(health.Problem, kube.ErrNotFound):
		return health.Problem
	}
	return v.exams[h.Name].Look(ctx, health, func(ctx context.Context) error { return v.checkMachine(ctx, h, health) })
}

func (v *validation) checkMachine(ctx context.Context, h *state.Host, health kube.Health) error {
	// A run needs no login on a host that it leaves alone. There the API's word must do.
	if h.LoginError == "" {
		if err := checkBoot(ctx, v.world, h, health.Node); err != nil {
			return err
		}
	}
	if err := v.world.CheckMember(ctx, h); err != nil || !health.Node.ControlPlane {
		return err
	}
	return v.checkControlPlane(ctx, h)
}

// checkControlPlane asks the components themselves, since their pods' status lags.
func (v *validation) checkControlPlane(ctx context.Context, h *state.Host) error {
	servers, err := v.client.APIServers(ctx)
	if err != nil {
		return err
	}
	if err := v.client.ProbeAPIServer(ctx, servers[h.Name], "/readyz", v.world.tunnel(h)); err != nil {
		return v.exams[h.Name].Blame(layout.APIServer, fmt.Errorf("the API server on %s is not ready: %w", h.Name, err))
	}
	for _, component := range []struct{ name, port string }{
		{layout.Scheduler, layout.SchedulerPort}, {layout.ControllerManager, layout.ControllerManagerPort},
	} {
		if err := v.checkComponent(ctx, h, component.name, component.port); err != nil {
			return v.exams[h.Name].Blame(component.name, fmt.Errorf("%s on %s is not healthy: %w", component.name, h.Name, err))
		}
	}
	return nil
}

func (v *validation) checkComponent(ctx context.Context, h *state.Host, name, port string) error {
	mirror, err := v.client.Component(ctx, h.Name, name)
	if err != nil || h.LoginError != "" {
		return cmp.Or(err, mirror.Problem)
	}
	err = kube.ProbeComponent(ctx, net.JoinHostPort(cmp.Or(mirror.Host, loopback), port), v.world.tunnel(h))
	if errors.Is(err, ssh.ErrForwardingRefused) {
		return mirror.Problem
	}
	return err
}

var toValidate = append([]kube.Permission{{Verb: "get", Path: "/readyz"}}, kube.ToSurvey...)
