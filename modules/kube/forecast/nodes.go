package forecast

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

type node struct {
	// Node has only a name and labels, which is all that the matchers read.
	*corev1.Node
	// taints are those that bar pods, less the ones that only echo ready and cordoned.
	taints          []corev1.Taint
	allocatable     resources
	ready, cordoned bool
}

func trimNode(raw *corev1.Node) node {
	n := node{
		Node:        &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: raw.Name, Labels: raw.Labels}},
		allocatable: resourcesOf(raw.Status.Allocatable), cordoned: raw.Spec.Unschedulable,
	}
	n.ready = slices.ContainsFunc(raw.Status.Conditions, func(c corev1.NodeCondition) bool {
		return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
	})
	for _, taint := range raw.Spec.Taints {
		if taint.Effect != corev1.TaintEffectPreferNoSchedule && !echoesState(taint.Key) {
			n.taints = append(n.taints, taint)
		}
	}
	return n
}

func echoesState(taint string) bool {
	return taint == corev1.TaintNodeUnschedulable || taint == corev1.TaintNodeNotReady || taint == corev1.TaintNodeUnreachable
}

func (n *node) open() bool { return n.ready && !n.cordoned }

// Nodes is an index of a cluster's Nodes.
type Nodes struct {
	byName map[string]*node
	sorted []*node
	// byLabel holds the keys that have been asked for, and then the values.
	byLabel map[string]map[string][]*node
	// openings counts the times that a Node began to take more pods.
	openings uint64
}

// NewNodes returns an empty index.
func NewNodes() *Nodes {
	return &Nodes{byName: map[string]*node{}, byLabel: map[string]map[string][]*node{}}
}

// Put adds or updates a Node.
func (index *Nodes) Put(raw *corev1.Node) {
	next, known := trimNode(raw), index.byName[raw.Name]
	if known == nil {
		index.byName[raw.Name] = &next
		index.sorted = slices.Insert(index.sorted, index.position(raw.Name), &next)
		clear(index.byLabel)
		return
	}
	for key := range index.byLabel {
		before, had := known.Labels[key]
		if after, has := next.Labels[key]; before != after || had != has {
			delete(index.byLabel, key)
		}
	}
	if next.open() && (!known.open() || len(next.taints) < len(known.taints)) {
		index.openings++
	}
	*known = next
}

// Remove forgets a Node.
func (index *Nodes) Remove(raw *corev1.Node) {
	if index.byName[raw.Name] != nil {
		i := index.position(raw.Name)
		index.sorted = slices.Delete(index.sorted, i, i+1)
		delete(index.byName, raw.Name)
		clear(index.byLabel)
	}
}

func (index *Nodes) position(name string) int {
	i, _ := slices.BinarySearchFunc(index.sorted, name, func(n *node, name string) int { return strings.Compare(n.Name, name) })
	return i
}

func (index *Nodes) labelled(l label) []*node {
	if index.byLabel[l.key] == nil {
		byValue := map[string][]*node{}
		for _, n := range index.sorted {
			if value, has := n.Labels[l.key]; has {
				byValue[value] = append(byValue[value], n)
			}
		}
		index.byLabel[l.key] = byValue
	}
	return index.byLabel[l.key][l.value]
}

// AnyLabelled reports whether some Node has a label with this key.
func (index *Nodes) AnyLabelled(key string) bool {
	return slices.ContainsFunc(index.sorted, func(n *node) bool { _, has := n.Labels[key]; return has })
}

// domainOf is empty for the Nodes without the label, which so make up one domain.
func (index *Nodes) domainOf(name, topology string) string {
	if n := index.byName[name]; n != nil {
		return n.Labels[topology]
	}
	return ""
}
