package kubestate

import (
	"context"
	"slices"
	"time"

	"orchd/engine/state"
	"orchd/modules/kube"
	"orchd/states/internal/kit"
)

func kubeValidateKind(w world) kit.Kind {
	return kit.Kind{
		Name: "kube.validate",
		Doc: "Waits until all works on the Node that did before the run changed it: the kubelet, the runtime, static and DaemonSet pods, " +
			"units, disks, DNS, a probe pod, its control plane and its etcd member. " +
			"Without a target it checks every host that was not down.",
		Traits: state.Looks | state.Login,
		Needs:  toValidate,
		New:    func() state.State { return &validate{world: w, Timeout: 5 * time.Minute, ProbePod: true} },
	}
}

type validate struct {
	state.Probe
	world    world
	Except   []string      `yaml:"except" arg:"host" doc:"Without a target, hosts that are not checked."`
	Timeout  time.Duration `yaml:"timeout" doc:"How long to wait."`
	ProbePod bool          `yaml:"probe_pod" doc:"With a target, prove with a pod that the Node can run one, and that its network works."`
}

func (v *validate) Validate() error { return kit.Positive("timeout", v.Timeout) }

func (v *validate) StepTraits() state.Traits {
	return state.Validates | kit.TraitIf(v.ProbePod, state.ProbesWithPod)
}

func (v *validate) Anticipate(ctx context.Context, call *state.Call) {
	if v.ProbePod {
		v.world.prover().ProbeAhead(ctx, call)
	}
}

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
	check := newValidation(v.world, client, call, hosts, func(*state.Host) bool { return v.ProbePod && call.Host != nil })
	if call.Host == nil {
		excuseBystanders(call.Run, check)
		err = kit.AwaitAPI(ctx, call, v.Timeout, check.look)
	} else {
		err = kit.AwaitNode(ctx, call, client, v.Timeout, check.look)
	}
	if err := check.end(ctx, err); err != nil {
		return state.Verdict{}, err
	}
	for _, exam := range check.exams {
		exam.Passed(ctx, client)
	}
	return kit.Satisfied(note)
}

// excuseBystanders keeps a removal from failing over a pod elsewhere that was broken before it began.
func excuseBystanders(run *state.Run, check *validation) {
	if !run.Has(state.RemovesNode) {
		return
	}
	for _, exam := range check.exams {
		exam.Excused = func(fault *kube.PodFault) bool {
			return fault.Pod != nil && !fault.Pod.Ready && fault.Pod.Since.Before(run.Started)
		}
	}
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
