package soakstate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"orchd/engine/state"
	"orchd/modules/kube"
	"orchd/modules/kube/forecast"
)

const (
	// mostMoves is how many pods are evicted in the hope that the scheduler puts one on the canary.
	mostMoves = 3
	// budgetPatience is how long the spare pods' budgets may refuse, since they trail the pods that have just come back.
	budgetPatience = time.Minute
)

// A feeder gets the canary a pod to carry. Nothing moves back to a drained Node by itself, so it evicts one from an untouched Node.
// The scheduler favours the canary, which is the emptiest Node and lacks the taint of those that wait.
type feeder struct {
	*podWatch
	// spared holds the Nodes for which a gate is closed.
	spared map[string]bool

	// load says what the canary carries.
	load  string
	moved []kube.Replica
	// move is the eviction that is under way, if any.
	move         *move
	refusedSince time.Time
	givenUp      bool
}

type move struct {
	pod kube.Replica
	at  time.Time
	// ready is how many pods its controller had ready.
	ready int
}

func (f *feeder) look(ctx context.Context) error {
	if f.move != nil {
		return f.follow(ctx)
	}
	carried := 0
	for _, p := range f.present {
		if p.Ready && p.Lasting && !p.Stays {
			carried++
		}
	}
	if carried > 0 {
		f.load = fmt.Sprintf("with %d of the cluster's pods", carried)
	}
	if carried > 0 || f.givenUp {
		return nil
	}
	node, err := f.client.Node(ctx, f.call.Host.Name)
	switch {
	case err != nil:
		return err
	case node.ControlPlane && node.Reserved():
		f.givenUp, f.load = true, "with the control plane's own pods"
		return nil
	case node.Cordoned:
		return f.giveUp("it stays cordoned")
	case len(f.moved) >= mostMoves:
		return f.giveUp(fmt.Sprintf("the %d pods that were moved for it have not stayed there", len(f.moved)))
	}
	return f.evictOne(ctx)
}

func (f *feeder) giveUp(why string) error {
	f.givenUp, f.load = true, cmp.Or(f.load, "without a workload")
	f.call.Warn("%s is soaked with only its static and DaemonSet pods, since %s", f.call.Host.Name, why)
	return nil
}

func (f *feeder) evictOne(ctx context.Context) error {
	spares, err := f.spares(ctx)
	if err != nil {
		return err
	}
	if len(spares) == 0 {
		return f.giveUp("no untouched Node has a pod that it would take, and that loses nothing by moving")
	}
	refusal := errors.New("each workload has a pod that is not ready")
	for _, spare := range spares {
		owner := kube.Owner{Namespace: spare.Namespace, Kind: "ReplicaSet", Name: spare.ReplicaSet}
		all, err := f.client.PodsOf(ctx, owner)
		if err != nil {
			return err
		}
		live := slices.DeleteFunc(all[owner], func(p kube.Replica) bool { return !p.Live })
		i := slices.IndexFunc(live, func(p kube.Replica) bool { return p.Name == spare.Name })
		if i < 0 || slices.ContainsFunc(live, func(p kube.Replica) bool { return !p.Steady(f.client.Now()) }) {
			continue
		}
		if refusal = f.client.Evict(ctx, live[i]); refusal == nil {
			f.move, f.moved, f.refusedSince = &move{live[i], time.Now(), len(live)}, append(f.moved, live[i]), time.Time{}
			f.proven[owner] = true
			return f.follow(ctx)
		}
	}
	if f.refusedSince.IsZero() {
		f.refusedSince = time.Now()
	}
	if time.Since(f.refusedSince) >= min(budgetPatience, f.timeout) {
		return f.giveUp("no pod could be moved to it: " + refusal.Error())
	}
	return lull{fmt.Errorf("a pod that can be moved to it: %w", refusal)}
}

// spares come first from the Nodes that the run will drain anyway, and then from workloads that have not been tried.
func (f *feeder) spares(ctx context.Context) (spares []forecast.Spare, err error) {
	drains := forecast.Drains{}
	var from, others []string
	for _, h := range f.call.Run.Hosts {
		switch {
		case !h.Node || h.Down != "" || f.spared[h.Name] || f.changed(h.Name):
		case f.call.Run.Does(state.Drains, h):
			from, drains[h.Name] = append(from, h.Name), forecast.Drain{}
		default:
			others = append(others, h.Name)
		}
	}
	err = f.client.Foresee(ctx, false, func(c forecast.Cluster) { spares = c.Spares(f.call.Host.Name, append(from, others...), drains) })
	tries := func(s forecast.Spare) int {
		return len(slices.DeleteFunc(slices.Clone(f.moved), func(p kube.Replica) bool { return p.Owner.Name != s.ReplicaSet }))
	}
	slices.SortStableFunc(spares, func(a, b forecast.Spare) int { return tries(a) - tries(b) })
	return spares, err
}

// follow waits until the evicted pod is replaced, wherever that is.
func (f *feeder) follow(ctx context.Context) error {
	m := f.move
	all, err := f.client.PodsOf(ctx, m.pod.Owner)
	if err != nil {
		return err
	}
	var awaited error = notItsFault{fmt.Errorf("pod %s, which was moved to give it work, has no successor yet", m.pod)}
	ready, live := 0, 0
	for _, p := range all[m.pod.Owner] {
		if p.UID == m.pod.UID || !p.Live {
			continue
		}
		if live++; p.Ready {
			ready++
		} else if text := fmt.Sprintf("pod %s was moved to give it work, and %s", m.pod, p.Describe()); p.Node == f.call.Host.Name {
			awaited = f.fault(p, text)
		} else {
			awaited = notItsFault{errors.New(text)}
		}
	}
	if ready == live && ready < m.ready {
		if wanted, _, err := f.client.Wanted(ctx, m.pod.Owner); err == nil {
			m.ready = min(m.ready, wanted)
		}
	}
	switch {
	case ready >= m.ready:
		f.move = nil
		return lull{fmt.Errorf("pod %s has moved", m.pod)}
	case time.Since(m.at) >= f.timeout:
		return kube.Hopeless(fmt.Errorf("after %s, %w", f.timeout, awaited))
	}
	return lull{awaited}
}

func (f *feeder) account() string {
	var lines []string
	for _, p := range f.moved {
		lines = append(lines, fmt.Sprintf("evicted %s from %s", p, p.Node))
	}
	return strings.Join(lines, "\n")
}
