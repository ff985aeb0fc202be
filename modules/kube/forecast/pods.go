package forecast

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// Pods is an index of the pods that have not finished.
type Pods struct {
	byName map[name]*pod
	byNode map[string]*load
	// replicas counts each controller's pods that are not terminating.
	replicas map[owner]int
	// lowest is a priority that no pod is below.
	lowest int32
	// spread holds the scheduled pods that have topology spread constraints, under each of their labels.
	spread map[anchor]map[*pod]struct{}
	// unschedulable holds what the scheduler says of the pods for which it has found no Node.
	unschedulable map[*pod]string
}

// A load is the pods of one Node.
type load struct {
	// pods are in the order of their names.
	pods []*pod
	used resources
	// longhorn says that one of Longhorn's pods has been seen here.
	longhorn bool
	// shares were worked out for this edition of the budgets. It is nil if they must be again.
	edition *edition
	shares  []share
}

// NewPods returns an empty index.
func NewPods() *Pods {
	return &Pods{
		byName: map[name]*pod{}, byNode: map[string]*load{}, replicas: map[owner]int{},
		spread: map[anchor]map[*pod]struct{}{}, unschedulable: map[*pod]string{},
	}
}

// Put adds or updates a pod.
func (index *Pods) Put(raw *corev1.Pod) {
	index.Remove(raw)
	if raw.Status.Phase != corev1.PodSucceeded && raw.Status.Phase != corev1.PodFailed {
		p := trimPod(raw)
		index.byName[p.name], index.lowest = p, min(index.lowest, p.priority)
		index.count(p, 1)
		if why, refused := Unschedulable(raw); refused {
			index.unschedulable[p] = why
		}
	}
}

// Unschedulable returns the scheduler's words, if it has found no Node for the pod.
func Unschedulable(raw *corev1.Pod) (why string, refused bool) {
	for _, c := range raw.Status.Conditions {
		if c.Type == corev1.PodScheduled && c.Status == corev1.ConditionFalse && raw.Spec.NodeName == "" {
			why, _, _ = strings.Cut(cmp.Or(c.Message, c.Reason), " preemption: ")
			return strings.TrimRight(why, ".,"), true
		}
	}
	return "", false
}

// Remove forgets a pod.
func (index *Pods) Remove(raw *corev1.Pod) {
	if p := index.byName[name{Namespace: raw.Namespace, Name: raw.Name}]; p != nil {
		delete(index.byName, p.name)
		delete(index.unschedulable, p)
		index.count(p, -1)
	}
}

// count takes a pod in with 1, and out with -1.
func (index *Pods) count(p *pod, sign int) {
	if p.leaves() {
		if index.replicas[p.owner] += sign; index.replicas[p.owner] == 0 {
			delete(index.replicas, p.owner)
		}
	}
	if p.node == "" {
		return
	}
	index.fileSpread(p, sign)
	l := index.on(p.node)
	l.longhorn = l.longhorn || isLonghorn(p)
	if l.used = l.used.plus(int64(sign), p.requests); p.asksBudgets() {
		l.edition = nil
	}
	if i, _ := slices.BinarySearchFunc(l.pods, p, byName); sign > 0 {
		l.pods = slices.Insert(l.pods, i, p)
	} else {
		l.pods = slices.Delete(l.pods, i, i+1)
	}
}

func byName(a, b *pod) int {
	return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
}

func (index *Pods) on(node string) *load {
	l := index.byNode[node]
	if l == nil {
		l = &load{}
		index.byNode[node] = l
	}
	return l
}

func (l *load) leaving() (pods int) {
	for _, p := range l.pods {
		if p.leaves() {
			pods++
		}
	}
	return pods
}

// emptied reports whether nothing is left of the pods that a drain evicts.
func (l *load) emptied() bool {
	return !slices.ContainsFunc(l.pods, func(p *pod) bool { return !p.stays })
}
