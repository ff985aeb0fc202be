package forecast

import (
	"cmp"
	"slices"
)

// A seating plays the scheduler: it keeps seats on other Nodes for the pods of those that are drained.
type seating struct {
	Cluster
	// away holds the Nodes in flight, and from is the one whose pods are being seated.
	away map[string]bool
	from string
	// unmoved holds the pods of from whose turn is still to come.
	unmoved []*pod
	// returning holds drains whose Unfinished Nodes count as uncordoned.
	returning Drains

	guests map[string]party
	// kept holds the seats by the Node that their pods come from.
	kept   map[string][]seat
	cursor int
}

// A party is the pods that a Node expects.
type party struct {
	pods []*pod
	used resources
}

type seat struct {
	pod  *pod
	node string
}

// unseated holds the pods for which no seat was free.
type unseated map[*pod]misfit

func (u unseated) strands(p *pod) bool {
	why, found := u[p]
	return found && why != preempts
}

// crowded returns a pod that might have a seat if fewer Nodes were drained at once, or nil.
func (u unseated) crowded() (first *pod) {
	for p, why := range u {
		if why >= inFlight && (first == nil || byName(p, first) < 0) {
			first = p
		}
	}
	return first
}

func newSeating(c Cluster) *seating {
	return &seating{Cluster: c, away: map[string]bool{}, guests: map[string]party{}, kept: map[string][]seat{}}
}

func (s *seating) opens(n *node) bool { return n.open() || s.returning[n.Name].Unfinished }

func (s *seating) free(n *node) resources {
	return n.allocatable.plus(-1, s.Pods.on(n.Name).used).plus(-1, s.guests[n.Name].used)
}

// seat keeps seats for a Node's pods, and for those that it was expecting, until release.
func (s *seating) seat(from string) unseated {
	s.from = from
	movers := slices.DeleteFunc(slices.Concat(s.Pods.on(from).pods, s.guests[from].pods), func(p *pod) bool { return !p.needsSeat() })
	slices.SortStableFunc(movers, hardestFirst)
	var left unseated
	for i, p := range movers {
		s.unmoved = movers[i+1:]
		n, why := s.newSearch(p).find()
		if n == nil {
			if left == nil {
				left = unseated{}
			}
			left[p] = why
			continue
		}
		expected := s.guests[n.Name]
		s.guests[n.Name] = party{append(expected.pods, p), expected.used.plus(1, p.requests)}
		s.kept[from] = append(s.kept[from], seat{p, n.Name})
	}
	return left
}

// hardestFirst seats large pods while there is most room, and those that follow others after these.
func hardestFirst(a, b *pod) int {
	follows := func(p *pod) int {
		if affinity := p.asks().affinity; affinity != nil && affinity.PodAffinity != nil {
			return 1
		}
		return 0
	}
	return cmp.Or(follows(a)-follows(b), cmp.Compare(b.requests.milliCPU, a.requests.milliCPU), cmp.Compare(b.requests.memory, a.requests.memory))
}

func (s *seating) release(from string) {
	for _, kept := range s.kept[from] {
		expected := s.guests[kept.node]
		i := slices.Index(expected.pods, kept.pod)
		s.guests[kept.node] = party{slices.Delete(expected.pods, i, i+1), expected.used.plus(-1, kept.pod.requests)}
	}
	delete(s.kept, from)
}
