package kubestate

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"orchd/engine/state"
	"orchd/modules/kube"
)

type drain struct {
	world           world
	Timeout         time.Duration  `yaml:"timeout" doc:"How long the pods may take to leave and their volumes to detach."`
	DeleteEmptyDir  bool           `yaml:"delete_emptydir" doc:"Also evict pods with an emptyDir, whose data is lost."`
	DeleteUnmanaged bool           `yaml:"delete_unmanaged" doc:"Also evict pods without a controller, which nothing brings back."`
	Surge           bool           `yaml:"surge" doc:"Give a Deployment a second replica meanwhile, where its budget keeps its only one."`
	GracePeriod     *time.Duration `yaml:"grace_period" doc:"How long each pod may take to stop, in place of its own setting; at least a second is given."`
	Final           bool           `yaml:"final" doc:"The kubelet is about to stop for good, so a repeat spares the pods that tolerate the cordon and have come back."`
}

// onceKey is the memo's key for the pods that tolerate the cordon, so that a repeat spares their successors.
const onceKey = "evict_once"

func (d *drain) Validate() error {
	if d.GracePeriod != nil && *d.GracePeriod < 0 {
		return errors.New("grace_period must not be negative; leave it out to give each pod its own")
	}
	return positive("timeout", d.Timeout)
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
			return satisfied("no pod to evict"), nil
		}
		// A resume comes here in mid-reboot too, or past a stopped kubelet, when an evicted successor could not even stop.
		if node.Hold != nil && (noted || node.Hold.BootID != "" || node.Recreating()) && len(load.Once) == load.Pods && load.Pods > 0 && node.Cordoned {
			return satisfied("only pods that tolerate the cordon have come back"), nil
		}
		verdict := state.Verdict{Note: "evict " + count(load.Pods, "pod")}
		if len(load.Once) > 0 {
			verdict.Memo = state.Memo{onceKey: strings.Join(load.Once, " ")}
		}
		return verdict, d.noteSurges(ctx, client, node.Name, &verdict)
	})
}

func (d *drain) Apply(ctx context.Context, call *state.Call) (state.Outcome, error) {
	client, err := d.world.Kube()
	if err != nil {
		return state.Outcome{}, err
	}
	ctx, cancel := context.WithTimeout(ctx, d.Timeout)
	defer cancel()
	defer endSurges(ctx, client, call)
	if err := beginSurges(ctx, client, call); err != nil {
		return state.Outcome{}, err
	}
	result, err := client.Drain(ctx, call.Host.Name, kube.DrainOptions{
		Consent: d.consent(), GracePeriod: d.GracePeriod, Once: strings.Fields(call.Memo[onceKey]),
		Waiting: func(what string) { call.Waiting("%s%s", what, surgeWait(call.Memo)) },
	})
	warnAll(call, result.Warnings)
	if err == nil && d.Final {
		err = client.RecordDrained(ctx, call.Host.Name)
	}
	if errors.Is(err, kube.ErrHopeless) && len(result.Evicted) == 0 {
		err = fmt.Errorf("%w: %w", state.ErrRefused, err)
	}
	return state.Outcome{
		Changed: len(result.Evicted) > 0 || call.Repeat,
		Note:    "evicted " + count(len(result.Evicted), "pod") + surgeRemark(call.Memo),
		Output:  strings.Join(result.Evicted, "\n"),
	}, err
}
