package hoststate

import (
	"context"
	"errors"
	"fmt"

	"orchd/engine/state"
	"orchd/modules/kube"
)

// Halt holds the arguments and the last checks that host.reboot and host.poweroff share.
type Halt struct {
	AllowDowntime bool `yaml:"allow_downtime" doc:"Go ahead although this is one of only two etcd members, so that the API pauses."`
	Undrained     bool `yaml:"undrained" doc:"Go ahead although the Node is not cordoned and drained."`

	machines machines
	cluster  cluster
}

// clear makes sure that the host can go down right now. The caller calls done once the host is back or given up.
// isNode is what the cluster says now, since a run may have joined the host or deleted its Node.
func (h *Halt) clear(ctx context.Context, call *state.Call) (isNode bool, done func(), err error) {
	done, err = h.cluster.ClearToHalt(ctx, call, h.AllowDowntime)
	if err != nil {
		return false, nil, refused(err)
	}
	// The drain comes last, because ClearToHalt may have waited.
	if isNode, err = h.checkDrained(ctx, call); err != nil {
		done()
		return false, nil, refused(err)
	}
	return isNode, done, nil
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
	if errors.Is(err, kube.ErrNotFound) {
		return false, nil
	}
	if err != nil {
		return false, fmt.Errorf("%w; it takes kube.cordon and kube.drain first, or undrained: true", err)
	}
	for _, warning := range warnings {
		call.Warn("%s", warning)
	}
	return true, nil
}

func refused(err error) error {
	if errors.Is(err, state.ErrRefused) {
		return err
	}
	return fmt.Errorf("%w: %w", state.ErrRefused, err)
}

// orderFailed tells an order that never left from one that the host turned down.
func orderFailed(err error) error {
	if isConnectionError(err) {
		return refused(finalIfUntrusted(err))
	}
	return err
}
