package kubestate

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"orchd/engine/state"
	"orchd/modules/kube"
	"orchd/states/internal/comeback"
	"orchd/states/internal/kit"
)

func kubeDrainKind(w world, ledger *comeback.Ledger) kit.Kind {
	return kit.Kind{
		Name:      "kube.drain",
		Doc:       "Evicts the pods of a cordoned Node within their budgets, and waits until they are gone and their volumes detached.",
		Scope:     state.Targeted,
		Traits:    state.Prepares | state.Drains,
		Needs:     slices.Concat(kube.ToDrain, kube.ToHold),
		MoreNeeds: surgeNeeds,
		New:       func() state.State { return &drain{world: w, ledger: ledger, Timeout: 10 * time.Minute, Follow: true} },
	}
}

type drain struct {
	world           world
	ledger          *comeback.Ledger
	Timeout         time.Duration  `yaml:"timeout" doc:"How long the pods may take to leave and their volumes to detach."`
	DeleteEmptyDir  bool           `yaml:"delete_emptydir" doc:"Also evict pods with an emptyDir, whose data is lost."`
	DeleteUnmanaged bool           `yaml:"delete_unmanaged" doc:"Also evict pods without a controller, which nothing brings back."`
	Surge           bool           `yaml:"surge" doc:"Give a Deployment a second replica meanwhile, where its budget keeps its only one."`
	GracePeriod     *time.Duration `yaml:"grace_period" doc:"How long each pod may take to stop, in place of its own setting; at least a second is given."`
	Final           bool           `yaml:"final" doc:"The kubelet is about to stop for good, so a repeat spares the pods that tolerate the cordon and have come back."`
	Follow          bool           `yaml:"wait_for_workloads" doc:"Note what is evicted, for kube.workloads_running; without that step the next Node's drain waits for it. Also keep a critical workload's last replica until another runs. Not with final."`
}

// onceKey is the memo's key for the pods that tolerate the cordon, so that a repeat spares their successors.
const onceKey = "evict_once"

func (d *drain) Validate() error {
	if d.GracePeriod != nil && *d.GracePeriod < 0 {
		return errors.New("grace_period must not be negative; leave it out to give each pod its own")
	}
	return kit.Positive("timeout", d.Timeout)
}

func (d *drain) consent() kube.Consent {
	return kube.Consent{EmptyDir: d.DeleteEmptyDir, Unmanaged: d.DeleteUnmanaged}
}

// Check does not ask for the cordon, which `orchd plan` has not placed.
func (d *drain) Check(ctx context.Context, call *state.Call) (state.Verdict, error) {
	return checkNode(ctx, d.world, call, func(client *kube.Client, node kube.Node) (state.Verdict, error) {
		load, err := client.Load(ctx, node, d.consent())
		if err != nil {
			return state.Verdict{}, err
		}
		noted := node.Hold != nil && node.Hold.Drained
		if load.Drained && (noted || !d.Final) {
			return d.checkEmpty(ctx, client, call, node)
		}
		// A resume comes here in mid-reboot too, or past a stopped kubelet, when an evicted successor could not even stop.
		if node.Hold != nil && (noted || node.Hold.BootID != "" || node.Recreating()) && len(load.Once) == load.Pods && load.Pods > 0 && node.Cordoned {
			return kit.Satisfied("only pods that tolerate the cordon have come back")
		}
		verdict := state.Verdict{Note: "evict " + count(load.Pods, "pod")}
		if len(load.Once) > 0 {
			verdict.Memo = state.Memo{onceKey: strings.Join(load.Once, " ")}
		}
		return verdict, d.noteSurges(ctx, client, node.Name, &verdict)
	})
}

// checkEmpty keeps a resumed run from skipping the waits of a drain whose pods have all left.
func (d *drain) checkEmpty(ctx context.Context, client *kube.Client, call *state.Call, node kube.Node) (state.Verdict, error) {
	if d.follows() && call.Run.ID != "" && (node.Hold == nil || node.Hold.BootID == "" && !node.Recreating()) {
		due, err := comeback.Wait{Ledger: d.ledger, Client: client, Call: call}.Due(ctx)
		if err != nil || due {
			return state.Verdict{Note: "wait for the pods that have left"}, err
		}
	}
	return kit.Satisfied("no pod to evict")
}

func (d *drain) Apply(ctx context.Context, call *state.Call) (state.Outcome, error) {
	client, err := d.world.Kube()
	if err != nil {
		return state.Outcome{}, err
	}
	if !d.follows() {
		return d.evict(ctx, client, call)
	}
	client.WatchIfAllowed(ctx, func() int { return len(call.Run.HostsWith(state.Drains)) })
	wait := comeback.Wait{Ledger: d.ledger, Client: client, Call: call, Timeout: d.Timeout, PodWords: d.world.prover().PodWords}
	if err = wait.BeforeDrain(ctx); err == nil {
		err = kit.AwaitAPI(ctx, call, d.Timeout, func(ctx context.Context) error { return wait.Enter(ctx, client, call) })
	}
	if err != nil {
		return state.Outcome{}, err
	}
	outcome, err := d.evict(ctx, client, call)
	return outcome, wait.AfterDrain(ctx, err)
}

func (d *drain) follows() bool { return d.Follow && !d.Final }

func (d *drain) evict(ctx context.Context, client *kube.Client, call *state.Call) (state.Outcome, error) {
	ctx, cancel := context.WithTimeout(ctx, d.Timeout)
	defer cancel()
	defer endSurges(ctx, client, call)
	if err := beginSurges(ctx, client, call); err != nil {
		return state.Outcome{}, err
	}
	result, err := client.Drain(ctx, call.Host.Name, kube.DrainOptions{
		Consent: d.consent(), GracePeriod: d.GracePeriod, Once: strings.Fields(call.Memo[onceKey]), Staggered: d.follows(),
		Waiting: func(what string) { call.Waiting("%s%s", what, surgeWait(call.Memo)) },
	})
	kit.WarnAll(call, result.Warnings)
	if err == nil && d.Final {
		err = client.RecordDrained(ctx, call.Host.Name)
	}
	if errors.Is(err, kube.ErrHopeless) && len(result.Evicted) == 0 {
		err = kit.Refused(err)
	}
	return state.Outcome{
		Changed: len(result.Evicted) > 0 || call.Repeat,
		Note:    "evicted " + count(len(result.Evicted), "pod") + surgeRemark(call.Memo),
		Output:  strings.Join(result.Evicted, "\n"),
	}, err
}
