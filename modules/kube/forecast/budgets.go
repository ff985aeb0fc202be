package forecast

import (
	"maps"
	"slices"
	"strings"

	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
)

// Budgets is an index of disruption budgets.
type Budgets struct {
	byName map[name]*budget
	// byAnchor spares matching a pod against every budget of its namespace.
	byAnchor map[anchor][]*budget
	edition  *edition
	// gains counts the times that an awaited budget allowed more, or went away.
	gains uint64
}

// An edition lasts while the budgets cover the same pods. Only its address matters.
type edition struct{ _ byte }

// An anchor is a label that all of a budget's pods have. It is blank if the selector names none.
type anchor struct {
	namespace string
	label
}

// NewBudgets returns an empty index.
func NewBudgets() *Budgets {
	return &Budgets{byName: map[name]*budget{}, byAnchor: map[anchor][]*budget{}, edition: &edition{}}
}

// Put adds or updates a budget.
func (index *Budgets) Put(raw *policyv1.PodDisruptionBudget) {
	id := name{Namespace: raw.Namespace, Name: raw.Name}
	selector, err := metav1.LabelSelectorAsSelector(raw.Spec.Selector)
	// The eviction API too passes over a budget whose selector is missing or invalid.
	if err != nil || raw.Spec.Selector == nil {
		index.Remove(raw)
		return
	}
	b := index.byName[id]
	if b == nil || b.selector.String() != selector.String() {
		index.Remove(raw)
		b = &budget{name: id, selector: selector, anchor: index.anchorFor(raw)}
		index.byName[id], index.edition = b, &edition{}
		index.byAnchor[b.anchor] = append(index.byAnchor[b.anchor], b)
	}
	if b.awaited && raw.Status.DisruptionsAllowed > b.status.DisruptionsAllowed {
		b.awaited = false
		index.gains++
	}
	b.spec, b.status = raw.Spec, raw.Status
	b.unseen = raw.Status.ObservedGeneration < raw.Generation
	b.byCordon = raw.Annotations[yieldsAnnotation] == "true"
}

// anchorFor picks the label that the fewest other budgets are filed under.
func (index *Budgets) anchorFor(raw *policyv1.PodDisruptionBudget) anchor {
	best := anchor{namespace: raw.Namespace}
	for _, key := range slices.Sorted(maps.Keys(raw.Spec.Selector.MatchLabels)) {
		other := anchor{raw.Namespace, label{key, raw.Spec.Selector.MatchLabels[key]}}
		if best.key == "" || len(index.byAnchor[other]) < len(index.byAnchor[best]) {
			best = other
		}
	}
	return best
}

// Remove forgets a budget.
func (index *Budgets) Remove(raw *policyv1.PodDisruptionBudget) {
	b := index.byName[name{Namespace: raw.Namespace, Name: raw.Name}]
	if b == nil {
		return
	}
	delete(index.byName, b.name)
	index.byAnchor[b.anchor] = slices.DeleteFunc(index.byAnchor[b.anchor], func(other *budget) bool { return other == b })
	index.edition = &edition{}
	if b.awaited {
		index.gains++
	}
}

func (index *Budgets) covering(p *pod) (found []*budget) {
	try := func(l label) {
		for _, b := range index.byAnchor[anchor{p.Namespace, l}] {
			if b.selector.Matches(labels.Set(p.labels)) {
				found = append(found, b)
			}
		}
	}
	try(label{})
	for key, value := range p.labels {
		try(label{key, value})
	}
	slices.SortFunc(found, func(a, b *budget) int { return strings.Compare(a.Name, b.Name) })
	return found
}
