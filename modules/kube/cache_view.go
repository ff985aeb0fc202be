package kube

import (
	"iter"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"orchd/modules/kube/forecast"
)

// A clusterView is the content of the cache.
type clusterView struct {
	nodes   nodeIndex
	pods    podIndex
	budgets budgetIndex
	// model is for foresee alone.
	model forecast.Cluster
	// changes grows with every change, so that what was worked out from the view can be kept until then.
	changes uint64
}

// A nodeIndex holds Nodes by name.
type nodeIndex map[string]*Node

func (index nodeIndex) put(raw *corev1.Node)    { index[raw.Name] = new(trimNode(raw)) }
func (index nodeIndex) remove(raw *corev1.Node) { delete(index, raw.Name) }

// A podIndex finds pods by Node, by namespace and by controller, in no particular order.
type podIndex struct {
	byNode      map[string]map[*pod]struct{}
	byNamespace map[string]map[string]*pod
	byOwner     map[Owner]map[*pod]struct{}
	commons     commons
}

func newPodIndex() podIndex {
	return podIndex{map[string]map[*pod]struct{}{}, map[string]map[string]*pod{}, map[Owner]map[*pod]struct{}{}, newCommons()}
}

// on yields the pods of a Node. Those that are not scheduled yet are on "".
func (index podIndex) on(node string) iter.Seq[*pod] { return maps.Keys(index.byNode[node]) }

func (index podIndex) in(namespace string) iter.Seq[*pod] {
	return maps.Values(index.byNamespace[namespace])
}

func (index podIndex) put(raw *corev1.Pod) {
	index.remove(raw)
	index.commons.share(raw)
	p := new(trimPod(raw))
	if index.byNode[p.node] == nil {
		index.byNode[p.node] = map[*pod]struct{}{}
	}
	if index.byNamespace[p.namespace] == nil {
		index.byNamespace[p.namespace] = map[string]*pod{}
	}
	index.byNode[p.node][p], index.byNamespace[p.namespace][p.name] = struct{}{}, p
	if p.ownerKind != "" {
		if index.byOwner[p.owner()] == nil {
			index.byOwner[p.owner()] = map[*pod]struct{}{}
		}
		index.byOwner[p.owner()][p] = struct{}{}
	}
}

func (index podIndex) remove(raw *corev1.Pod) {
	if old := index.byNamespace[raw.Namespace][raw.Name]; old != nil {
		delete(index.byNode[old.node], old)
		delete(index.byNamespace[old.namespace], old.name)
		if delete(index.byOwner[old.owner()], old); len(index.byOwner[old.owner()]) == 0 {
			delete(index.byOwner, old.owner())
		}
	}
}

func (index budgetIndex) put(raw *policyv1.PodDisruptionBudget) {
	index.remove(raw)
	// The eviction API too passes over a budget whose selector is invalid.
	if selector, err := metav1.LabelSelectorAsSelector(raw.Spec.Selector); err == nil {
		i, _ := index.find(raw)
		index[raw.Namespace] = slices.Insert(index[raw.Namespace], i, &budget{raw.Namespace, raw.Name, selector, raw.Spec, raw.Status})
	}
}

func (index budgetIndex) remove(raw *policyv1.PodDisruptionBudget) {
	if i, found := index.find(raw); found {
		index[raw.Namespace] = slices.Delete(index[raw.Namespace], i, i+1)
	}
}

func (index budgetIndex) find(raw *policyv1.PodDisruptionBudget) (position int, found bool) {
	return slices.BinarySearchFunc(index[raw.Namespace], raw.Name, func(b *budget, name string) int { return strings.Compare(b.name, name) })
}

func (c *Client) nodeFeed() *feed[*corev1.Node, nodeIndex, *forecast.Nodes] {
	return &feed[*corev1.Node, nodeIndex, *forecast.Nodes]{
		cache: &c.cache, what: "Nodes", source: sourceOf(c.api.CoreV1().Nodes()),
		empty: func() nodeIndex { return nodeIndex{} }, place: &c.cache.cluster.nodes,
		emptyModel: forecast.NewNodes, model: &c.cache.cluster.model.Nodes,
	}
}

func (c *Client) podFeed() *feed[*corev1.Pod, podIndex, *forecast.Pods] {
	return &feed[*corev1.Pod, podIndex, *forecast.Pods]{
		cache: &c.cache, what: "pods", source: sourceOf(c.api.CoreV1().Pods(metav1.NamespaceAll)),
		empty: newPodIndex, place: &c.cache.cluster.pods,
		emptyModel: forecast.NewPods, model: &c.cache.cluster.model.Pods,
	}
}

func (c *Client) budgetFeed() *feed[*policyv1.PodDisruptionBudget, budgetIndex, *forecast.Budgets] {
	return &feed[*policyv1.PodDisruptionBudget, budgetIndex, *forecast.Budgets]{
		cache: &c.cache, what: "disruption budgets", source: sourceOf(c.api.PolicyV1().PodDisruptionBudgets(metav1.NamespaceAll)),
		empty: func() budgetIndex { return budgetIndex{} }, place: &c.cache.cluster.budgets,
		emptyModel: forecast.NewBudgets, model: &c.cache.cluster.model.Budgets,
	}
}
