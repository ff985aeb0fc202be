package kubestate

import (
	"context"
	"slices"
	"time"

	"orchd/engine/state"
	"orchd/modules/kube"
	"orchd/states/site"
)

type validate struct {
	state.Probe
	world   world
	Except  []string      `yaml:"except" arg:"host" doc:"Without a target, hosts that are not checked."`
	Timeout time.Duration `yaml:"timeout" doc:"How long to wait."`
}

func (v *validate) Validate() error { return positive("timeout", v.Timeout) }

func (v *validate) Check(ctx context.Context, call *state.Call) (state.Verdict, error) {
	hosts, note := []*state.Host{call.Host}, "working"
	if call.Host == nil {
		hosts = v.inService(call.Run)
		note = count(len(hosts), "host") + " working"
	}
	client, err := v.world.Kube()
	if err != nil {
		return state.Verdict{}, err
	}
	check := &validation{world: v.world, client: client, pending: hosts}
	err = within(ctx, v.Timeout, func(ctx context.Context) error {
		if call.Host == nil {
			return kube.Poll(ctx, waiting(call), check.look)
		}
		return client.PollHealth(ctx, call.Host.Name, waiting(call), check.look)
	})
	if err != nil {
		return state.Verdict{}, err
	}
	return satisfied(note), nil
}

// inService includes the spares that the run has joined.
func (v *validate) inService(run *state.Run) []*state.Host {
	var found []*state.Host
	for _, h := range run.Hosts {
		belongs := h.Node || h.HasRole(state.RoleEtcd) || slices.Contains(run.Uses[site.JoinKind], h)
		if belongs && h.Down == "" && !slices.Contains(v.Except, h.Name) {
			found = append(found, h)
		}
	}
	return found
}
