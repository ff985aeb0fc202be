package kubesim

import (
	"cmp"
	"container/heap"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
)

// The scheduler puts a pod on the least loaded node that takes it. Nodes with the same taints
// share a pool, so a pod meets each set of taints once however many nodes are cordoned.
type scheduler struct {
	pools map[string]*pool
	// crowdedOut pods wait for room, and unwelcome pods for a node to change.
	crowdedOut, unwelcome map[key]bool
	// pinned, if set, receives every pod.
	pinned *machine
	// seats receive the next pods, one each.
	seats []*machine
}

func newScheduler() scheduler {
	return scheduler{pools: map[string]*pool{}, crowdedOut: map[key]bool{}, unwelcome: map[key]bool{}}
}

func (s *scheduler) forget(pod key) {
	delete(s.crowdedOut, pod)
	delete(s.unwelcome, pod)
}

func (c *Cluster) retry(waiting map[key]bool) {
	for _, pod := range slices.SortedFunc(maps.Keys(waiting), key.compare) {
		c.work.unscheduled.add(pod)
	}
	clear(waiting)
}

func (c *Cluster) schedule(k key) {
	pod := c.pods.get(k)
	if pod == nil || pod.Spec.NodeName != "" {
		return
	}
	m, welcome := c.scheduler.choose(pod)
	switch {
	case m != nil:
		next := *pod
		next.Spec.NodeName = m.node.Name
		next.Status.Conditions = nil
		c.pods.put(&next)
		return
	case welcome:
		c.scheduler.crowdedOut[k] = true
	default:
		c.scheduler.unwelcome[k] = true
	}
	if len(pod.Status.Conditions) == 0 {
		next := *pod
		next.Status.Conditions = []corev1.PodCondition{{
			Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Reason: corev1.PodReasonUnschedulable, Message: "no node is available",
		}}
		c.pods.put(&next)
	}
}

// choose returns the best node, if any, and whether some node's taints would let the pod in.
func (s *scheduler) choose(pod *corev1.Pod) (best *machine, welcome bool) {
	if s.pinned != nil {
		return s.pinned, true
	}
	if len(s.seats) > 0 {
		best, s.seats = s.seats[0], s.seats[1:]
		return best, true
	}
	bestDislikes := 0
	for _, p := range s.pools {
		barred, dislikes := objections(pod, p.taints)
		if barred {
			continue
		}
		welcome = true
		m := p.lightestFor(pod, demandOf(pod), 0)
		if m != nil && (best == nil || cmp.Or(dislikes-bestDislikes, m.compare(best)) < 0) {
			best, bestDislikes = m, dislikes
		}
	}
	return best, welcome
}

// objections says whether the taints bar the pod, and how many only prefer it elsewhere.
func objections(pod *corev1.Pod, taints []corev1.Taint) (barred bool, dislikes int) {
	for _, taint := range taints {
		switch {
		case tolerates(pod, taint):
		case taint.Effect == corev1.TaintEffectPreferNoSchedule:
			dislikes++
		default:
			barred = true
		}
	}
	return barred, dislikes
}

func tolerates(pod *corev1.Pod, taint corev1.Taint) bool {
	return slices.ContainsFunc(pod.Spec.Tolerations, func(t corev1.Toleration) bool {
		return (t.Effect == "" || t.Effect == taint.Effect) && (t.Key == "" || t.Key == taint.Key) &&
			(t.Operator == corev1.TolerationOpExists || t.Value == taint.Value)
	})
}

func selects(pod *corev1.Pod, node *corev1.Node) bool {
	matches, err := nodeaffinity.GetRequiredNodeAffinity(pod).Match(node)
	return err == nil && matches
}

// file moves a machine into the pool for its Node's taints, and reports whether that is another.
func (s *scheduler) file(m *machine) bool {
	var names []string
	for _, taint := range m.node.Spec.Taints {
		names = append(names, taint.ToString())
	}
	name := strings.Join(names, ",")
	if m.pool != nil && m.pool.name == name {
		return false
	}
	s.unfile(m)
	if s.pools[name] == nil {
		s.pools[name] = &pool{name: name, taints: m.node.Spec.Taints}
	}
	m.pool = s.pools[name]
	heap.Push(m.pool, m)
	return true
}

func (s *scheduler) unfile(m *machine) {
	if m.pool == nil {
		return
	}
	heap.Remove(m.pool, m.position)
	if m.pool.Len() == 0 {
		delete(s.pools, m.pool.name)
	}
	m.pool = nil
}
