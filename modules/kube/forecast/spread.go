package forecast

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"
)

// A spread is how one topology spread constraint stands for one pod.
type spread struct {
	topology string
	// counts holds the matching pods of each domain, and most is how many a domain may have and still take the pod.
	counts map[string]int
	most   int
}

// fileSpread takes a scheduled pod in with 1, and out with -1.
func (index *Pods) fileSpread(p *pod, sign int) {
	if len(p.asks().spread) == 0 {
		return
	}
	for key, value := range p.labels {
		under := anchor{p.Namespace, label{key, value}}
		if sign < 0 {
			if delete(index.spread[under], p); len(index.spread[under]) == 0 {
				delete(index.spread, under)
			}
			continue
		}
		if index.spread[under] == nil {
			index.spread[under] = map[*pod]struct{}{}
		}
		index.spread[under][p] = struct{}{}
	}
}

func (q *search) keepsSpread(n *node) bool {
	if q.spreads == nil {
		for i := range q.pod.asks().spread {
			if s, known := q.spreadOf(&q.pod.asks().spread[i]); known {
				q.spreads = append(q.spreads, s)
			}
		}
	}
	return !slices.ContainsFunc(q.spreads, func(s spread) bool {
		domain, labelled := n.Labels[s.topology]
		return !labelled || s.counts[domain] > s.most
	})
}

// spreadOf judges only the usual constraint, which selects the pod's own kind by a label, so as to raise no false alarm.
func (q *search) spreadOf(constraint *corev1.TopologySpreadConstraint) (s spread, known bool) {
	peers, known := q.peersUnder(constraint)
	if !known {
		return s, false
	}
	s = spread{topology: constraint.TopologyKey, counts: map[string]int{}}
	count := func(name string) {
		if n := q.Nodes.byName[name]; n != nil && q.takesPart(n, constraint) {
			s.counts[n.Labels[s.topology]]++
		}
	}
	for p := range peers {
		if p.node == q.from && slices.Contains(q.unmoved, p) || p.node != q.from && !q.away[p.node] {
			count(p.node)
		}
	}
	for _, seats := range q.kept {
		for _, kept := range seats {
			if peers[kept.pod] && kept.node != q.from && !q.away[kept.node] {
				count(kept.node)
			}
		}
	}
	s.most = q.emptiest(s, constraint) + int(constraint.MaxSkew) - 1
	return s, true
}

func (q *search) peersUnder(constraint *corev1.TopologySpreadConstraint) (peers map[*pod]bool, known bool) {
	selector, err := metav1.LabelSelectorAsSelector(constraint.LabelSelector)
	if err != nil || !selector.Matches(labels.Set(q.pod.labels)) {
		return nil, false
	}
	var fewest map[*pod]struct{}
	for key, value := range constraint.LabelSelector.MatchLabels {
		if filed := q.Pods.spread[anchor{q.pod.Namespace, label{key, value}}]; !known || len(filed) < len(fewest) {
			fewest, known = filed, true
		}
	}
	peers = map[*pod]bool{}
	for p := range fewest {
		differs := func(key string) bool { return p.labels[key] != q.pod.labels[key] }
		if !p.terminating && selector.Matches(labels.Set(p.labels)) && !slices.ContainsFunc(constraint.MatchLabelKeys, differs) {
			peers[p] = true
		}
	}
	return peers, known
}

// emptiest returns the count of the domain with the fewest pods, from which the skew is measured.
func (q *search) emptiest(s spread, constraint *corev1.TopologySpreadConstraint) (least int) {
	q.Nodes.labelled(label{key: s.topology}) // fills byLabel
	domains := 0
	for domain, nodes := range q.Nodes.byLabel[s.topology] {
		if !slices.ContainsFunc(nodes, func(n *node) bool { return q.takesPart(n, constraint) }) {
			continue
		}
		if domains++; domains == 1 || s.counts[domain] < least {
			least = s.counts[domain]
		}
		if least == 0 {
			break
		}
	}
	if domains < int(ptr.Deref(constraint.MinDomains, 1)) {
		return 0
	}
	return least
}

// takesPart reports whether the scheduler counts the Node. By default it does so with a cordoned or tainted one too.
func (q *search) takesPart(n *node, constraint *corev1.TopologySpreadConstraint) bool {
	if _, labelled := n.Labels[constraint.TopologyKey]; !labelled {
		return false
	}
	if ptr.Deref(constraint.NodeAffinityPolicy, corev1.NodeInclusionPolicyHonor) == corev1.NodeInclusionPolicyHonor && !matched(q.required.Match(n.Node)) {
		return false
	}
	return ptr.Deref(constraint.NodeTaintsPolicy, corev1.NodeInclusionPolicyIgnore) == corev1.NodeInclusionPolicyIgnore ||
		n.Name != q.from && !q.away[n.Name] && q.opens(n) && q.pod.tolerates(n.taints...)
}
