package kubestate

import (
	"context"
	"errors"
	"fmt"
	"time"

	"orchd/engine/state"
	"orchd/modules/kube"
	"orchd/states/internal/kit"
)

func kubeNoneStrandedKind(w world) kit.Kind {
	return kit.Kind{
		Name: "kube.none_stranded",
		Doc: "Refuses while a Node that an earlier run left cordoned is down or fails validation. " +
			"Warns of what is already broken on the others.",
		Traits: state.Looks,
		Needs:  toValidate,
		New:    func() state.State { return &noneStranded{world: w, Timeout: 15 * time.Second} },
	}
}

// noneStranded keeps repeated runs from breaking one node after another.
type noneStranded struct {
	state.Probe
	world   world
	Timeout time.Duration `yaml:"timeout" doc:"How long such a Node may take to pass validation."`
}

func (n *noneStranded) Validate() error { return kit.Positive("timeout", n.Timeout) }

func (n *noneStranded) Check(ctx context.Context, call *state.Call) (state.Verdict, error) {
	client, err := n.world.Kube()
	if err != nil {
		return state.Verdict{}, err
	}
	leftBy, err := earlierHolds(ctx, client, call.Run.ID)
	if err != nil {
		return state.Verdict{}, err
	}
	var left []*state.Host
	var down []error
	for _, h := range call.Run.Hosts {
		switch run, held := leftBy[h.Name]; {
		case h.Recreating && call.Run.Does(state.Joins, h):
			delete(leftBy, h.Name)
		case h.Recreating:
			down = append(down, fmt.Errorf("%s is half recreated: finish that with `orchd run recreate --limit %[1]s`, "+
				"or give the host up with `orchd remove %[1]s --force`", h.Name))
		case held && h.Down != "":
			down = append(down, fmt.Errorf("%s is down: %s", h.Name, h.Down), stranded(h, run))
		case held:
			left = append(left, h)
		}
	}
	if len(down) > 0 {
		return state.Verdict{}, state.Permanent(errors.Join(down...))
	}
	if broken, err := proveLeft(ctx, n.world, client, call, left, n.Timeout); err != nil {
		for _, h := range broken {
			err = errors.Join(err, stranded(h, leftBy[h.Name]))
		}
		return state.Verdict{}, state.Permanent(err)
	}
	n.world.prover().NameBroken(ctx, call, client)
	if len(leftBy) > 0 {
		return kit.Satisfied(count(len(leftBy), "Node") + " left unfinished, but working")
	}
	return kit.Satisfied("no earlier run left a Node unfinished")
}

// probeTimeout is how long the probe pod of a Node that was left cordoned may take.
const probeTimeout = 30 * time.Second

// proveLeft validates Nodes that a run left cordoned, and then gives a probe pod to those for which that run wanted one.
func proveLeft(
	ctx context.Context, w world, client *kube.Client, call *state.Call, hosts []*state.Host, timeout time.Duration,
) (broken []*state.Host, err error) {
	await := func(hosts []*state.Host, probePod bool, timeout time.Duration) ([]*state.Host, error) {
		check := newValidation(w, client, call, hosts, func(*state.Host) bool { return probePod })
		err := check.end(ctx, kit.AwaitAPI(ctx, call, timeout, check.look))
		return check.pending, err
	}
	if broken, err = await(hosts, false, timeout); err != nil || call.Run.ID == "" {
		return broken, err
	}
	var probed []*state.Host
	for _, h := range hosts {
		node, err := client.Node(ctx, h.Name)
		if err != nil {
			return nil, err
		}
		if before := client.Baseline(node, call.Run.ID); before != nil && before.Probe {
			probed = append(probed, h)
		}
	}
	return await(probed, true, probeTimeout)
}

// earlierHolds maps each Node that another run holds to that run. It fails over a soak that was cut short.
func earlierHolds(ctx context.Context, client *kube.Client, run string) (map[string]string, error) {
	nodes, err := client.Nodes(ctx)
	leftBy := map[string]string{}
	for _, node := range nodes {
		if soaker := node.Note(kube.SoakNote); soaker != "" && soaker != run && !node.Cordoned {
			return nil, state.Permanent(fmt.Errorf("run %s has changed %s and has not finished its soak: resume or abort that run, "+
				"or accept the node with `kubectl annotate node %[2]s %s-`", soaker, node.Name, kube.SoakNote))
		}
		if node.Hold != nil && node.Hold.Run != run && !node.HoldLifted() && node.Maintenance() == nil {
			leftBy[node.Name] = node.Hold.Run
		}
	}
	return leftBy, err
}

func stranded(h *state.Host, run string) error {
	return fmt.Errorf("run %[1]s left %[2]s cordoned and broken: take the change back with `orchd rollback %[1]s`, mend it, let runs pass it by with `orchd quarantine %[2]s`, "+
		"or take it out of the cluster with `orchd remove %[2]s --force`", run, h.Name)
}
