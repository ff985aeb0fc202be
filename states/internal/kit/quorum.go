package kit

import (
	"context"
	"errors"
	"fmt"
	"time"

	"orchd/engine/state"
	"orchd/modules/etcd"
	"orchd/states/internal/proof"
	"orchd/states/site"
)

const (
	// returnTimeout is how long an etcd member and an API server may take to work again after a step.
	returnTimeout = 10 * time.Minute
	// lookTimeout bounds one look at either.
	lookTimeout = 10 * time.Second
)

// A cluster is what the guard needs of the site.
type cluster interface {
	ClearToHalt(ctx context.Context, call *state.Call, allowDowntime bool) (done func(), err error)
	// checkMember and checkAPIServer look once, and return nil for a host that has none.
	checkMember(ctx context.Context, call *state.Call) error
	checkAPIServer(ctx context.Context, call *state.Call) error
}

// guard applies a step. One that can take an etcd member or an API server down waits its turn, is refused unless
// the quorum can spare the host, and keeps the turn until what it has restarted works again.
func guard(ctx context.Context, c cluster, traits state.Traits, step state.State, call *state.Call) (state.Outcome, error) {
	run, h := call.Run, call.Host
	// A spare has no role in the inventory, though the run may have joined it by now.
	if !traits.Has(state.RestartsControlPlane|state.StopsControlPlane) || h == nil || !isCore(h) && (h.Node || !run.Does(state.Joins, h)) {
		return step.Apply(ctx, call)
	}
	// Joining a second member pauses etcd anyway, and a refusal after that would strand the host.
	done, err := c.ClearToHalt(ctx, call, run.Does(state.AcceptsDowntime|state.Joins, h) || run.Does(state.AcceptsDowntime, nil))
	if errors.Is(err, etcd.ErrWouldLoseQuorum) && errors.Is(err, state.ErrPermanent) {
		err = fmt.Errorf("%w; a file of your own says that with a pre-check `etcd.redundant: {allow_downtime: true}`", err)
	}
	if err != nil {
		return state.Outcome{}, err
	}
	defer done()
	var due []Look
	if !traits.Has(state.StopsControlPlane) {
		due = mustReturn(ctx, c, call)
	}
	outcome, err := step.Apply(ctx, call)
	if err == nil && traits.Has(state.ChangesStaticPods) {
		err = AwaitStaticPods(ctx, call)
	}
	if err != nil {
		return outcome, err
	}
	for _, look := range due {
		if err := proof.Watch(ctx, func(ctx context.Context) error { return Await(ctx, call, returnTimeout, look) }); err != nil {
			return outcome, fmt.Errorf("the change is made, but %s has not recovered from it: %w", h.Name, err)
		}
	}
	return outcome, nil
}

// mustReturn leaves out what is down already, since a later step may be the one that starts it.
// On a repeat the step itself may be why it is down, unless the run stops it on purpose.
func mustReturn(ctx context.Context, c cluster, call *state.Call) (due []Look) {
	toBlame := call.Repeat && !call.Run.Does(state.StopsControlPlane, call.Host)
	for _, check := range []func(context.Context, *state.Call) error{c.checkMember, c.checkAPIServer} {
		look := func(ctx context.Context) error {
			ctx, cancel := context.WithTimeout(ctx, lookTimeout)
			defer cancel()
			return check(ctx, call)
		}
		if toBlame || look(ctx) == nil {
			due = append(due, look)
		}
	}
	return due
}

func isCore(h *state.Host) bool {
	return h.HasRole(state.RoleControlPlane) || h.HasRole(state.RoleEtcd)
}

type liveCluster struct{ *site.Site }

func (c liveCluster) checkMember(ctx context.Context, call *state.Call) error {
	h := call.Host
	if call.Run.Does(state.RemovesMember, h) {
		membership, err := c.Membership(ctx)
		if err != nil {
			return err
		}
		if _, err := membership.Of(h); errors.Is(err, etcd.ErrNotMember) {
			return nil
		}
	}
	return c.CheckMember(ctx, h)
}

func (c liveCluster) checkAPIServer(ctx context.Context, call *state.Call) error {
	h := call.Host
	client, noCluster := c.Kube()
	if noCluster != nil || !h.HasRole(state.RoleControlPlane) || call.Run.Does(state.RemovesNode, h) {
		return nil //nolint:nilerr // without a cluster there is no API server
	}
	servers, err := client.APIServers(ctx)
	if err != nil || servers[h.Name] == "" {
		return err
	}
	if err := client.ProbeAPIServer(ctx, servers[h.Name], "/readyz", c.SSH(h).Dial); err != nil {
		return fmt.Errorf("the API server on %s is not ready: %w", h.Name, err)
	}
	return nil
}
