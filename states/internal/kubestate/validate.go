package kubestate

import (
	"context"
	"time"

	"orchd/engine/state"
)

type validate struct {
	state.Probe
	world   world
	Timeout time.Duration `yaml:"timeout" doc:"How long to wait."`
}

func (v *validate) Validate() error { return positive("timeout", v.Timeout) }

func (v *validate) Check(ctx context.Context, call *state.Call) (state.Verdict, error) {
	hosts, note := []*state.Host{call.Host}, "working"
	if call.Host == nil {
		hosts = inService(call.Run.Hosts)
		note = count(len(hosts), "host") + " working"
	}
	client, err := v.world.Kube()
	if err != nil {
		return state.Verdict{}, err
	}
	check := &validation{world: v.world, client: client, pending: hosts}
	if err := await(ctx, call, v.Timeout, check.look); err != nil {
		return state.Verdict{}, err
	}
	return satisfied(note), nil
}

func inService(hosts []*state.Host) []*state.Host {
	var found []*state.Host
	for _, h := range hosts {
		if h.Down == "" && (h.Node || h.HasRole(state.RoleEtcd)) {
			found = append(found, h)
		}
	}
	return found
}
