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
)

const (
	parallelHosts = 32
	shownProblems = 10
	// lookTimeout keeps one silent host from using up the whole wait in a single look.
	lookTimeout = 30 * time.Second
	loopback    = "127.0.0.1"
)

// A validation checks hosts until each has been seen to work.
type validation struct {
	world   world
	client  *kube.Client
	pending []*state.Host
}

// look checks the pending hosts once, and returns the problems of those that stay pending.
func (v *validation) look(ctx context.Context) error {
	names := make([]string, len(v.pending))
	for i, h := range v.pending {
		names[i] = h.Name
	}
	health, err := v.client.Survey(ctx, names)
	if err != nil {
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
		if problems[i] != nil {
			pending = append(pending, h)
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
	ctx, cancel := context.WithTimeout(ctx, lookTimeout)
	defer cancel()
	if noNode(h, health.Problem) {
		return v.world.CheckMember(ctx, h)
	}
	if health.Problem != nil {
		return health.Problem
	}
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
		return fmt.Errorf("the API server on %s is not ready: %w", h.Name, err)
	}
	for _, component := range []struct{ name, port string }{
		{layout.Scheduler, layout.SchedulerPort}, {layout.ControllerManager, layout.ControllerManagerPort},
	} {
		if err := v.checkComponent(ctx, h, component.name, component.port); err != nil {
			return fmt.Errorf("%s on %s is not healthy: %w", component.name, h.Name, err)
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
