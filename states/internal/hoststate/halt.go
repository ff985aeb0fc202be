package hoststate

import (
	"context"
	"errors"
	"fmt"
	"time"

	"golang.org/x/sync/semaphore"

	"orchd/engine/state"
	"orchd/modules/host"
	"orchd/modules/kube"
	"orchd/states/internal/kit"
)

// Halt holds the arguments and the last checks that host.reboot and host.poweroff share.
type Halt struct {
	AllowDowntime bool `yaml:"allow_downtime" doc:"Go ahead although this is one of only two etcd members, so that the API pauses."`
	Undrained     bool `yaml:"undrained" doc:"Go ahead although the Node is not cordoned and drained."`

	machines machines
	cluster  cluster
}

// The API stalls just when another control plane dies, so checks that took longer than staleAfter are made again.
const (
	staleAfter = 10 * time.Second
	clearTries = 3
)

// lastChecks has hundreds of hosts wait before their checks begin, and not in the middle of them.
var lastChecks = semaphore.NewWeighted(kube.ParallelLastChecks)

// clear makes sure that the host can go down right now, and calls record if it is a Node.
// The caller calls done once the host is back or given up.
// isNode is what the cluster says now, since a run may have joined the host or deleted its Node.
func (h *Halt) clear(ctx context.Context, call *state.Call, record func() error) (isNode bool, done func(), err error) {
	heedFirewall(ctx, h.machines.connect(call.Host))
	if err := lastChecks.Acquire(ctx, 1); err != nil {
		return false, nil, kit.Refused(err)
	}
	defer lastChecks.Release(1)
	for range clearTries {
		if done, err = h.cluster.ClearToHalt(ctx, call, h.AllowDowntime); err != nil {
			return false, nil, kit.Refused(err)
		}
		cleared := time.Now()
		// The drain comes last, because ClearToHalt may have waited.
		if isNode, err = h.checkDrained(ctx, call); isNode {
			err = record()
		}
		if err == nil && time.Since(cleared) < staleAfter {
			return isNode, done, nil
		}
		if done(); err != nil {
			return false, nil, kit.Refused(err)
		}
	}
	return false, nil, kit.Refused(errors.New("the Kubernetes API answers so slowly that the last checks are stale before they end"))
}

func (h *Halt) checkDrained(ctx context.Context, call *state.Call) (isNode bool, err error) {
	nodes := h.cluster.nodes()
	if nodes == nil {
		return false, nil
	}
	if h.Undrained {
		return call.Host.Node, nil
	}
	warnings, err := nodes.CheckDrained(ctx, call.Host.Name)
	run, target := call.Run, call.Host
	switch missing := errors.Is(err, kube.ErrNotFound); {
	case missing && target.Node && run.Does(state.Restores, target) && !run.Does(state.RemovesNode, target):
		return false, err // The machine is somebody else's by now.
	case missing:
		return false, nil
	case errors.Is(err, kube.ErrNotCordoned) && run.Does(state.Cordons, target):
		return false, fmt.Errorf("%w; if somebody has uncordoned it, a resume cordons and drains it again", err)
	case err != nil:
		return false, fmt.Errorf("%w; it takes kube.cordon and kube.drain first, or undrained: true", err)
	}
	kit.WarnAll(call, warnings)
	return true, nil
}

// order is clear, followed by give. While the host is busy it waits for as long as patience allows, and then clears again.
// It holds nothing meanwhile, so other hosts can take their turn.
func (h *Halt) order(ctx context.Context, call *state.Call, patience time.Duration, record, give func() error) (isNode bool, done func(), err error) {
	for deadline := time.Now().Add(patience); ; {
		if isNode, done, err = h.clear(ctx, call, record); err != nil {
			return false, nil, err
		}
		if err = give(); err == nil {
			return isNode, done, nil
		}
		if done(); !errors.Is(err, host.ErrBusy) {
			return false, nil, orderFailed(err)
		}
		if left := time.Until(deadline); left > 0 {
			err = kit.Await(ctx, call, left, func(ctx context.Context) error { return host.CheckIdle(ctx, h.machines.connect(call.Host)) })
		}
		if err != nil {
			return false, nil, kit.Refused(err)
		}
	}
}

// orderFailed tells an order that never left from one that the host turned down.
func orderFailed(err error) error {
	if isConnectionError(err) {
		return kit.Refused(finalIfUntrusted(err))
	}
	return err
}

// StepTraits passes the consent on to the host's other steps.
func (h *Halt) StepTraits() state.Traits { return kit.TraitIf(h.AllowDowntime, state.AcceptsDowntime) }
