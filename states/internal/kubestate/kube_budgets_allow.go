package kubestate

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"orchd/engine/state"
	"orchd/modules/kube"
	"orchd/modules/kube/forecast"
	"orchd/states/internal/kit"
)

func kubeBudgetsAllowPolicy(w world) kit.Policy {
	return kit.Policy{
		Name:   "kube.budgets_allow",
		Doc:    "Starts only Nodes whose drains need not wait for a disruption budget, and decides the size of an automatic batch.",
		Traits: state.LeavesOutBlocked,
		Needs:  kube.ToForecast,
		New: func() state.Policy {
			return &budgetsAllow{world: w, Timeout: 10 * time.Minute, Topology: corev1.LabelTopologyZone}
		},
	}
}

const (
	// settleTime is how long a blocker must stand before skip_blocked believes it, since the view trails the cluster.
	settleTime = 2 * time.Second
)

type budgetsAllow struct {
	Timeout     time.Duration `yaml:"timeout" doc:"How long every waiting Node may be blocked, with none in flight, before they are left out."`
	SkipBlocked bool          `yaml:"skip_blocked" doc:"Do not wait for Nodes with a blocker that waiting cannot mend."`
	Topology    string        `yaml:"topology" doc:"With batch auto, only Nodes with the same value of this label go together. Empty: any do."`

	world world
	// chooser is made at the first call. The engine asks a state's policies one call at a time.
	chooser               *forecast.Chooser
	surge, longhornUnseen bool
	// skipping holds the Nodes that had a blocker at the last look. They get another once nothing else can start.
	skipping map[string]string
}

func (p *budgetsAllow) Validate() error {
	return cmp.Or(validTopology(p.Topology), kit.Positive("timeout", p.Timeout))
}

func (p *budgetsAllow) Admit(ctx context.Context, queue *state.Queue) (state.Ruling, error) {
	client, err := p.world.Kube()
	if err != nil {
		return state.Ruling{}, err
	}
	if p.chooser == nil {
		p.chooser = &forecast.Chooser{Drains: plannedDrains(queue.Run), Topology: p.Topology}
		p.surge = anySurge(p.chooser.Drains)
	}
	p.chooser.Auto, p.chooser.Rebuilding = queue.Auto, p.rebuilding(ctx, client, queue)
	var ruling state.Ruling
	var mistyped error
	err = client.Foresee(ctx, p.surge, func(c forecast.Cluster) {
		if mistyped = knownTopology(c, p.Topology); mistyped != nil {
			return
		}
		if ruling = p.rule(c, queue); ruling.Wait != "" {
			reliefs := c.Reliefs()
			ruling.Eased = func() bool { return client.Reliefs() != reliefs }
		}
	})
	if err != nil && queue.Stalled < p.Timeout {
		return state.Ruling{Wait: "the budgets cannot be read: " + err.Error()}, nil
	}
	return ruling, cmp.Or(err, mistyped)
}

func (p *budgetsAllow) rule(c forecast.Cluster, queue *state.Queue) (ruling state.Ruling) {
	if p.SkipBlocked && p.skipping == nil {
		p.skipping = blockers(c, p.chooser.Drains)
	}
	candidates := slices.DeleteFunc(kit.Names(queue.Candidates), func(node string) bool { return p.skipping[node] != "" })
	choice := p.chooser.Choose(c, forecast.Slate{
		Candidates: candidates, InFlight: kit.Names(queue.InFlight), Free: queue.Free, Done: queue.Succeeded, Canary: queue.Canary,
	})
	ruling.Start, ruling.Next = hostsNamed(queue.Candidates, choice.Start), hostsNamed(queue.Candidates, choice.Next)
	switch {
	case len(choice.Start) >= min(queue.Free, len(candidates)):
	case len(choice.Waits) > 0:
		ruling.Wait = choice.Waits[0].Node + " must wait: " + choice.Waits[0].Reason()
	case len(queue.Candidates) == len(queue.Waiting): // else an earlier policy's reason stands
		ruling.Wait = "the other Nodes differ in " + p.Topology + " from those in flight"
	}
	if len(choice.Start)+len(queue.InFlight) == 0 {
		ruling.LeaveOut = p.giveUp(c, choice.Waits, queue)
	}
	return ruling
}

// giveUp returns those of the blocked Nodes that have been waited for long enough.
func (p *budgetsAllow) giveUp(c forecast.Cluster, waits []forecast.Wait, queue *state.Queue) (out []state.Exclusion) {
	var lasting map[string]string
	if p.SkipBlocked && queue.Stalled >= min(settleTime, p.Timeout) {
		lasting = blockers(c, p.chooser.Drains)
		p.skipping = lasting
	}
	for _, h := range queue.Candidates {
		if reason := lasting[h.Name]; reason != "" {
			out = append(out, state.Exclusion{Host: h.Name, Reason: reason})
		}
	}
	for _, wait := range waits {
		if lasting[wait.Node] == "" && queue.Stalled >= p.Timeout {
			out = append(out, state.Exclusion{Host: wait.Node, Reason: fmt.Sprintf("still blocked after %s: %s", p.Timeout, wait.Reason())})
		}
	}
	return out
}

// blockers says, by Node, why skip_blocked leaves it out. It examines all the drains, as kube.drainable does.
func blockers(c forecast.Cluster, drains forecast.Drains) map[string]string {
	reasons := map[string]string{}
	for node, blocker := range c.Examine(drains).Blocked {
		if !drains[node].Unfinished {
			reasons[node] = "blocked: " + blocker
		}
	}
	return reasons
}

func (p *budgetsAllow) Skips(ctx context.Context, run *state.Run) (reasons map[string]string) {
	if client, err := p.world.Kube(); err == nil && p.SkipBlocked {
		drains := plannedDrains(run)
		// Rounds reports a cluster that cannot be read.
		_ = client.Foresee(ctx, anySurge(drains), func(c forecast.Cluster) { reasons = blockers(c, drains) })
	}
	return reasons
}

func (p *budgetsAllow) Rounds(ctx context.Context, run *state.Run, hosts []*state.Host, pace state.Pace) (rounds [][]*state.Host, err error) {
	client, err := p.world.Kube()
	if err != nil {
		return nil, err
	}
	chooser := forecast.Chooser{Drains: plannedDrains(run), Auto: pace.Auto, Topology: p.Topology}
	err = client.Foresee(ctx, anySurge(chooser.Drains), func(c forecast.Cluster) {
		for _, names := range chooser.Rounds(c, kit.Names(hosts), pace.Batch, pace.Canary) {
			rounds = append(rounds, hostsNamed(hosts, names))
		}
	})
	return rounds, err
}

func hostsNamed(hosts []*state.Host, names []string) []*state.Host {
	named, place := make([]*state.Host, len(names)), make(map[string]int, len(names))
	for i, name := range names {
		place[name] = i
	}
	for _, h := range hosts {
		if i, wanted := place[h.Name]; wanted {
			named[i] = h
			if delete(place, h.Name); len(place) == 0 {
				break
			}
		}
	}
	return named
}
