package forecast

import (
	"slices"
	"time"
)

// Times here are counted in typical pod starts, the median of those under the budgets.
const (
	// outage is how long a drained Node is taken to be away.
	outage = 10
	// requeueWeight sets a longer queue against one more eviction.
	requeueWeight = 2
)

// A queue is the pods of the waiting Nodes that draw on one budget.
type queue struct {
	pods, atOnce int
	// startup is the shortest among its pods, since one that was unready for a while shows too long a time.
	startup time.Duration
	// tied says that some pod can come back only with its Node.
	tied bool
	// pace is the time from one eviction to the next.
	pace float64
}

// wait is how long the last of the pods must wait for the budget.
func (q *queue) wait() float64 { return q.pace * float64(max(0, q.pods-q.atOnce)) }

// A contender is a waiting Node with the queues that its pods are in.
type contender struct {
	node string
	// pods counts those that a drain evicts.
	pods   int
	queues []*queue

	score float64
	// atStake counts the pods that a canary would keep down if it never came back.
	atStake int
}

// pressure squares the waits, since one long queue holds a roll up more than several short ones.
func (c *contender) pressure() (sum float64) {
	for _, q := range c.queues {
		sum += q.wait() * q.wait()
	}
	return sum
}

// secondMove is the cost if the pods land on Nodes that still wait: an eviction each, and a place in their queues again.
func (c *contender) secondMove() float64 {
	cost := float64(c.pods)
	for _, q := range c.queues {
		if !q.tied {
			cost += requeueWeight * q.pace * q.pace
		}
	}
	return cost
}

func (r *round) contenders(nodes []string) []contender {
	queues := map[*budget]*queue{}
	contenders := make([]contender, len(nodes))
	for i, node := range nodes {
		shares := r.sharesOn(node)
		contenders[i] = contender{node: node, pods: r.Pods.on(node).leaving(), queues: make([]*queue, len(shares))}
		for j := range shares {
			s := &shares[j]
			q := queues[s.budget]
			if q == nil {
				q = &queue{atOnce: max(1, s.most())}
				queues[s.budget] = q
			}
			r.enqueue(q, s)
			contenders[i].queues[j] = q
		}
	}
	setPaces(queues)
	return contenders
}

func (r *round) enqueue(q *queue, s *share) {
	q.pods += s.draws()
	for _, p := range s.pods {
		if p.startup > 0 && (q.startup == 0 || p.startup < q.startup) {
			q.startup = p.startup
		}
		q.tied = q.tied || r.tied(p)
	}
}

func setPaces(queues map[*budget]*queue) {
	var startups []time.Duration
	for _, q := range queues {
		if q.startup > 0 {
			startups = append(startups, q.startup)
		}
	}
	slices.Sort(startups)
	for _, q := range queues {
		held := 1.0
		if q.startup > 0 {
			held = float64(q.startup) / float64(startups[len(startups)/2])
		}
		if q.tied {
			held += outage
		}
		q.pace = held / float64(q.atOnce)
	}
}
