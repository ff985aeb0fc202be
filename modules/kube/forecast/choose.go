package forecast

import "slices"

// mostNext bounds Choice.Next.
const mostNext = 64

// mostCrowded ends a choice in a cluster that is evidently full, since each such refusal costs a look at every Node.
const mostCrowded = 8

// A Chooser picks the Nodes to drain next. It remembers the seats that it has kept for the pods of those in flight.
type Chooser struct {
	Drains Drains
	// Auto also keeps to the spare capacity and to one domain of Topology at a time, and orders the Nodes itself.
	Auto     bool
	Topology string
	// Rebuilding, if set, says which Longhorn volume lacks a replica. No Node that runs Longhorn starts meanwhile.
	Rebuilding string

	seating *seating
	pledges *pledges
	// rankings are by domain, and begun is the domain of the last Node that it picked.
	rankings map[string]*ranking
	begun    string
	// rested takes every budget as having recovered.
	rested bool
}

// A Slate is a moment at which Nodes may start.
type Slate struct {
	Candidates, InFlight []string
	Free                 int
	// Done counts the Nodes of this group that are through, and Canary says that the next is a canary.
	Done   int
	Canary bool
}

// A Choice is the Nodes that may start together.
type Choice struct {
	Start []string
	// Next holds the first of those that it would try after them.
	Next []string
	// Waits holds those that were passed over. Where nothing starts and nothing is in flight, that is all of them.
	Waits []Wait
}

// A Wait is why a Node may not start now.
type Wait struct {
	Node string
	// Reason reads the Cluster. It is a function since few of the reasons are ever shown.
	Reason func() string
}

// Choose picks up to slate.Free Nodes whose drains need not wait, for each other or for those in flight.
func (ch *Chooser) Choose(c Cluster, slate Slate) Choice {
	r := ch.newRound(c, slate)
	if !ch.Auto {
		r.fill(slate.Candidates, slate.Free)
		r.Next = r.following(slate.Candidates)
		return r.Choice
	}
	r.stage = slate.stage()
	if slate.Done == 0 {
		ch.begun = "" // it was another group's
	}
	for _, d := range ch.domains(c, slate) {
		order := r.order(d)
		if r.fillRanked(order, len(slate.InFlight)); len(r.Start) > 0 {
			ch.begun, r.Next = d.name, r.following(order)
			break
		}
	}
	return r.Choice
}

func (r *round) following(order []string) (next []string) {
	for _, node := range order {
		if len(next) == mostNext {
			break
		}
		if !r.away[node] {
			next = append(next, node)
		}
	}
	return next
}

func (ch *Chooser) newRound(c Cluster, slate Slate) *round {
	if ch.seating == nil {
		ch.seating = newSeating(c)
	}
	if ch.pledges == nil {
		ch.pledges, ch.rankings = newPledges(), map[string]*ranking{}
	}
	r := &round{Chooser: ch, seating: ch.seating, free: slate.Free}
	r.Cluster = c
	clear(r.away)
	for _, node := range slate.InFlight {
		r.takeOut(node)
	}
	for node := range r.pledges.byNode {
		if !r.away[node] {
			r.pledges.drop(node)
		}
	}
	for node := range r.kept {
		if !r.away[node] || c.Pods.on(node).emptied() {
			r.release(node)
		}
	}
	return r
}

// A domain is the candidates that share a value of the topology label.
type domain struct {
	name  string
	nodes []string
}

// domains returns the one that has Nodes in flight, or else all, with the one that it is working on first.
// The roll's last wave is left without pods, so the domain with the smallest comes last.
func (ch *Chooser) domains(c Cluster, slate Slate) (all []domain) {
	current := ch.begun
	if len(slate.InFlight) > 0 {
		current = c.Nodes.domainOf(slate.InFlight[0], ch.Topology)
	}
	all = []domain{{name: current}}
	position := map[string]int{current: 0}
	for _, node := range slate.Candidates {
		name := c.Nodes.domainOf(node, ch.Topology)
		if name != current && len(slate.InFlight) > 0 {
			continue
		}
		i, known := position[name]
		if !known {
			i, position[name] = len(all), len(all)
			all = append(all, domain{name: name})
		}
		all[i].nodes = append(all[i].nodes, node)
	}
	lastWave := func(d domain) int { return (len(d.nodes) - 1) % max(1, slate.Free) }
	slices.SortStableFunc(all[1:], func(a, b domain) int { return lastWave(b) - lastWave(a) })
	return slices.DeleteFunc(all, func(d domain) bool { return len(d.nodes) == 0 })
}

// Rounds foresees a roll as sets of Nodes that can start together, if each set is back and every budget
// has recovered before the next. The first few go alone. Nodes that could never start are in none.
func (ch Chooser) Rounds(c Cluster, nodes []string, batch, alone int) (rounds [][]string) {
	ch.seating, ch.pledges, ch.rested = newSeating(c), nil, true
	ch.seating.returning = ch.Drains
	for waiting := slices.Clone(nodes); len(waiting) > 0; {
		slate := Slate{Candidates: waiting, Free: batch, Done: len(nodes) - len(waiting), Canary: len(rounds) < alone}
		if slate.Canary {
			slate.Free = 1
		}
		start := ch.Choose(c, slate).Start
		if len(start) == 0 {
			break
		}
		rounds = append(rounds, start)
		waiting = slices.DeleteFunc(waiting, func(node string) bool { return slices.Contains(start, node) })
	}
	return rounds
}
