package kubestate

import (
	"context"
	"slices"
	"time"

	"orchd/engine/state"
	"orchd/states/internal/kit"
)

func kubeValidateKind(w world) kit.Kind {
	return kit.Kind{
		Name: "kube.validate",
		Doc: "Waits until the Node, its critical DaemonSet pods, its control plane and its etcd member work. " +
			"Without a target it checks every host that was not down.",
		Traits: state.Looks | state.Login,
		Needs:  toValidate,
		New:    func() state.State { return &validate{world: w, Timeout: 5 * time.Minute} },
	}
}

type validate struct {
	state.Probe
	world   world
	Except  []string      `yaml:"except" arg:"host" doc:"Without a target, hosts that are not checked."`
	Timeout time.Duration `yaml:"timeout" doc:"How long to wait."`
}

func (v *validate) Validate() error { return kit.Positive("timeout", v.Timeout) }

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
	if call.Host == nil {
		err = kit.AwaitAPI(ctx, call, v.Timeout, check.look)
	} else {
		err = kit.AwaitNode(ctx, call, client, v.Timeout, check.look)
	}
	if err != nil {
		return state.Verdict{}, err
	}
	return kit.Satisfied(note)
}

// inService includes the spares that the run has joined.
func (v *validate) inService(run *state.Run) []*state.Host {
	var found []*state.Host
	for _, h := range run.Hosts {
		belongs := h.Node || h.HasRole(state.RoleEtcd) || run.Does(state.Joins, h)
		if belongs && h.Down == "" && !slices.Contains(v.Except, h.Name) {
			found = append(found, h)
		}
	}
	return found
}
