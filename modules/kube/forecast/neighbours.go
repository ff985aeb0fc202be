package forecast

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
)

// company is a pod's required affinity and anti-affinity to other pods.
type company []*term

type term struct {
	wanted   bool
	topology string
	selector labels.Selector
	// namespaces is nil for all.
	namespaces []string
	// present holds, for the domains that were looked at, whether a matching pod is there.
	present map[string]bool
}

// companyOf leaves out what it cannot judge, so as to raise no false alarm.
func companyOf(p *pod) (terms company) {
	add := func(raws []corev1.PodAffinityTerm, wanted bool) {
		for _, raw := range raws {
			selector, err := metav1.LabelSelectorAsSelector(raw.LabelSelector)
			if err != nil || raw.NamespaceSelector != nil && raw.NamespaceSelector.Size() > 0 {
				continue
			}
			t := &term{wanted: wanted, topology: raw.TopologyKey, selector: selector, present: map[string]bool{}}
			if raw.NamespaceSelector == nil {
				if t.namespaces = raw.Namespaces; len(t.namespaces) == 0 {
					t.namespaces = []string{p.Namespace}
				}
			}
			// The first pod of a group that seeks its own kind may go anywhere.
			if !wanted || !t.matches(p) {
				terms = append(terms, t)
			}
		}
	}
	if affinity := p.asks().affinity; affinity != nil && affinity.PodAffinity != nil {
		add(affinity.PodAffinity.RequiredDuringSchedulingIgnoredDuringExecution, true)
	}
	if affinity := p.asks().affinity; affinity != nil && affinity.PodAntiAffinity != nil {
		add(affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution, false)
	}
	return terms
}

func (t *term) matches(p *pod) bool {
	return (t.namespaces == nil || slices.Contains(t.namespaces, p.Namespace)) && t.selector.Matches(labels.Set(p.labels))
}

func (q *search) likesNeighbours(n *node) bool {
	for _, t := range q.company {
		domain, labelled := n.Labels[t.topology]
		if (labelled && q.presentIn(t, domain)) != t.wanted {
			return false
		}
	}
	return len(q.pod.asks().hostPorts) == 0 || !q.hosts(n, q.pod.sharesPortWith)
}

func (q *search) presentIn(t *term, domain string) bool {
	present, known := t.present[domain]
	if !known {
		present = slices.ContainsFunc(q.Nodes.labelled(label{t.topology, domain}), func(n *node) bool { return q.hosts(n, t.matches) })
		t.present[domain] = present
	}
	return present
}

// hosts reports whether such a pod will be on the Node once the drains are over.
func (q *search) hosts(n *node, such func(*pod) bool) bool {
	drained := n.Name == q.from || q.away[n.Name]
	if slices.ContainsFunc(q.Pods.on(n.Name).pods, func(p *pod) bool { return (p.stays || !drained && !p.terminating) && such(p) }) {
		return true
	}
	return !drained && slices.ContainsFunc(q.guests[n.Name].pods, such)
}

func (p *pod) sharesPortWith(other *pod) bool {
	everywhere := func(address string) bool { return address == "" || address == "0.0.0.0" }
	return slices.ContainsFunc(p.asks().hostPorts, func(a corev1.ContainerPort) bool {
		return slices.ContainsFunc(other.asks().hostPorts, func(b corev1.ContainerPort) bool {
			return a.HostPort == b.HostPort && a.Protocol == b.Protocol && (a.HostIP == b.HostIP || everywhere(a.HostIP) || everywhere(b.HostIP))
		})
	})
}
