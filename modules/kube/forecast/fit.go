package forecast

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
)

// A misfit is why a Node does not take a pod. The later ones come closer to fitting.
type misfit int

const (
	noOtherNode misfit = iota
	wrongLabels
	outOfReach
	tainted
	wrongNeighbours
	skewed
	// From here on, the pod might fit if fewer Nodes were drained at once.
	inFlight
	noRoom
	// preempts says that there is room only at the cost of pods with a lower priority.
	preempts
	fits
)

var misfitTexts = map[misfit]string{
	noOtherNode:     "no other Node is Ready and uncordoned",
	wrongLabels:     "no other working Node matches its node selector and affinity",
	outOfReach:      "no other working Node can mount its volume",
	tainted:         "the other Ready, uncordoned Nodes that would suit it have taints that it does not tolerate",
	wrongNeighbours: "its pod affinity, anti-affinity or host ports rule out the other Nodes",
	skewed:          "its topology spread constraints rule out the other Nodes",
	inFlight:        "the other Nodes that would suit it are being drained",
	noRoom:          "no other Node that would suit it has room for its requests",
}

func (m misfit) String() string { return misfitTexts[m] }

// A search is one pod's search for a seat.
type search struct {
	*seating
	pod      *pod
	required nodeaffinity.RequiredNodeAffinity
	reaches  []*nodeaffinity.LazyErrorNodeSelector
	company  company
	// spreads is worked out when it is first needed.
	spreads []spread
	// pool holds every Node that could suit the pod, and outside is what is wrong with the others.
	pool    []*node
	outside misfit
}

func (s *seating) newSearch(p *pod) *search {
	q := &search{
		seating: s, pod: p, company: companyOf(p),
		required: nodeaffinity.NewRequiredNodeAffinity(p.asks().selector, p.asks().affinity),
	}
	q.findPool()
	for _, v := range s.Volumes.of(p) {
		if v.reach != nil {
			q.reaches = append(q.reaches, nodeaffinity.NewLazyErrorNodeSelector(v.reach))
		}
	}
	return q
}

// tied reports whether a selector, an affinity or a volume leaves the pod only one Node.
func (s *seating) tied(p *pod) bool {
	q := search{seating: s, pod: p}
	q.findPool()
	return len(q.pool) == 1
}

func (q *search) findPool() {
	asks := q.pod.asks()
	q.pool = q.Nodes.sorted
	for key, value := range asks.selector {
		q.narrow(label{key, value}, wrongLabels)
	}
	if asks.affinity != nil && asks.affinity.NodeAffinity != nil {
		q.narrowTo(asks.affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution, wrongLabels)
	}
	for _, v := range q.Volumes.of(q.pod) {
		q.narrowTo(v.reach, outOfReach)
	}
}

// narrow keeps a pod that is pinned to one Node from being tried on thousands.
func (q *search) narrow(l label, outside misfit) {
	if nodes := q.Nodes.labelled(l); len(nodes) < len(q.pool) {
		q.pool, q.outside = nodes, outside
	}
}

func (q *search) narrowTo(selector *corev1.NodeSelector, outside misfit) {
	if selector == nil || len(selector.NodeSelectorTerms) != 1 {
		return
	}
	for _, r := range selector.NodeSelectorTerms[0].MatchExpressions {
		if r.Operator == corev1.NodeSelectorOpIn && len(r.Values) == 1 {
			q.narrow(label{r.Key, r.Values[0]}, outside)
		}
	}
}

// find returns a Node that takes the pod, or else how close the closest came.
func (q *search) find() (*node, misfit) {
	for range q.pool {
		// Each search goes on where the last ended, so that it seldom passes full Nodes.
		q.cursor++
		if n := q.pool[q.cursor%len(q.pool)]; q.free(n).cover(q.pod.requests) && q.try(n) == fits {
			return n, fits
		}
	}
	closest := q.outside
	for _, n := range q.pool {
		if closest = max(closest, q.try(n)); closest == preempts || closest == noRoom && q.pod.priority <= q.Pods.lowest {
			break
		}
	}
	return nil, closest
}

func (q *search) try(n *node) misfit {
	away := q.away[n.Name]
	switch {
	case n.Name == q.from || !away && !q.opens(n):
		return noOtherNode
	case !matched(q.required.Match(n.Node)):
		return wrongLabels
	case slices.ContainsFunc(q.reaches, func(reach *nodeaffinity.LazyErrorNodeSelector) bool { return !matched(reach.Match(n.Node)) }):
		return outOfReach
	case !q.pod.tolerates(n.taints...):
		return tainted
	case away:
		return inFlight
	case !q.likesNeighbours(n):
		return wrongNeighbours
	case !q.keepsSpread(n):
		return skewed
	}
	free := q.free(n)
	if free.cover(q.pod.requests) {
		return fits
	}
	for _, other := range q.Pods.on(n.Name).pods {
		if other.priority < q.pod.priority && !other.stays {
			free = free.plus(1, other.requests)
		}
	}
	if free.cover(q.pod.requests) {
		return preempts
	}
	return noRoom
}

// matched takes a selector that cannot be parsed as the scheduler does: it matches nothing.
func matched(matches bool, _ error) bool { return matches }
