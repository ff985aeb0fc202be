package kubestate

import (
	"cmp"
	"context"
	"os"
	"os/user"

	"orchd/engine/state"
	"orchd/modules/kube"
	"orchd/states/internal/kit"
)

func kubeMaintenanceKind(w world) kit.Kind {
	return kit.Kind{
		Name:   "kube.maintenance",
		Doc:    "Leaves a drained Node out of service, marked with who, when and why. Other runs pass it by until kube.uncordon puts it back.",
		Scope:  state.Targeted,
		Traits: state.Restores | state.StopsControlPlane,
		Needs:  kube.ToHold,
		New:    func() state.State { return &maintenance{world: w, ProbePod: true} },
	}
}

type maintenance struct {
	world    world
	Reason   string `yaml:"reason" arg:"short" doc:"Why the Node is out of service."`
	By       string `yaml:"by" doc:"Who takes it out; by default the user and the machine that run orchd."`
	ProbePod bool   `yaml:"probe_pod" doc:"Note before the cordon what a pod can do on the Node, for the validation that ends the maintenance."`
}

// StepTraits has what works on the Node noted before its cordon, although the validation comes in another run.
func (m *maintenance) StepTraits() state.Traits {
	return state.Validates | kit.TraitIf(m.ProbePod, state.ProbesWithPod)
}

func (m *maintenance) Check(ctx context.Context, call *state.Call) (state.Verdict, error) {
	return checkNode(ctx, m.world, call, func(_ *kube.Client, node kube.Node) (state.Verdict, error) {
		if mark := node.Maintenance(); mark != nil {
			return kit.Satisfied("in maintenance " + mark.String())
		}
		return state.Verdict{Note: "leave it out of service"}, nil
	})
}

func (m *maintenance) Apply(ctx context.Context, call *state.Call) (state.Outcome, error) {
	client, err := m.world.Kube()
	if err != nil {
		return state.Outcome{}, err
	}
	if err := client.BeginMaintenance(ctx, call.Host.Name, call.Run.ID, cmp.Or(m.By, operator()), m.Reason); err != nil {
		return state.Outcome{}, err
	}
	return state.Outcome{Changed: true, Note: "in maintenance, until `orchd maintenance end " + call.Host.Name + "`"}, nil
}

func operator() string {
	name := "unknown"
	if account, err := user.Current(); err == nil {
		name = account.Username
	}
	machine, _ := os.Hostname() // the name alone still helps
	return cmp.Or(os.Getenv("SUDO_USER"), name) + "@" + machine
}
