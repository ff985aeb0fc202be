package kubesim

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
)

type object interface {
	metav1.Object
	runtime.Object
}

type key struct{ namespace, name string }

func keyOf(obj object) key { return key{obj.GetNamespace(), obj.GetName()} }

func named(name string) key { return key{name: name} }

func (k key) String() string { return k.namespace + "/" + k.name }

func (k key) compare(other key) int {
	return cmp.Or(cmp.Compare(k.namespace, other.namespace), cmp.Compare(k.name, other.name))
}

// A store has one table for each resource, and names those that controllers use.
type store struct {
	revision uint64
	tables   map[schema.GroupVersionResource]*table

	namespaces   typed[*corev1.Namespace]
	nodes        typed[*corev1.Node]
	pods         typed[*corev1.Pod]
	volumes      typed[*corev1.PersistentVolume]
	claims       typed[*corev1.PersistentVolumeClaim]
	attachments  typed[*storagev1.VolumeAttachment]
	budgets      typed[*policyv1.PodDisruptionBudget]
	deployments  typed[*appsv1.Deployment]
	replicaSets  typed[*appsv1.ReplicaSet]
	statefulSets typed[*appsv1.StatefulSet]
	daemonSets   typed[*appsv1.DaemonSet]
}

const (
	namespaced  = true
	clusterWide = false
)

func newStore() *store {
	s := &store{tables: map[schema.GroupVersionResource]*table{}}
	core, apps := corev1.SchemeGroupVersion, appsv1.SchemeGroupVersion
	s.namespaces = serve[*corev1.Namespace](s, core, "namespaces", clusterWide)
	s.nodes = serve[*corev1.Node](s, core, "nodes", clusterWide)
	s.pods = serve[*corev1.Pod](s, core, "pods", namespaced)
	s.volumes = serve[*corev1.PersistentVolume](s, core, "persistentvolumes", clusterWide)
	s.claims = serve[*corev1.PersistentVolumeClaim](s, core, "persistentvolumeclaims", namespaced)
	s.attachments = serve[*storagev1.VolumeAttachment](s, storagev1.SchemeGroupVersion, "volumeattachments", clusterWide)
	s.budgets = serve[*policyv1.PodDisruptionBudget](s, policyv1.SchemeGroupVersion, "poddisruptionbudgets", namespaced)
	s.deployments = serve[*appsv1.Deployment](s, apps, "deployments", namespaced)
	s.replicaSets = serve[*appsv1.ReplicaSet](s, apps, "replicasets", namespaced)
	s.statefulSets = serve[*appsv1.StatefulSet](s, apps, "statefulsets", namespaced)
	s.daemonSets = serve[*appsv1.DaemonSet](s, apps, "daemonsets", namespaced)
	serve[*corev1.Event](s, core, "events", namespaced)
	serve[*corev1.ConfigMap](s, core, "configmaps", namespaced)
	serve[*corev1.Secret](s, core, "secrets", namespaced)
	serve[*coordinationv1.Lease](s, coordinationv1.SchemeGroupVersion, "leases", namespaced)
	serve[*autoscalingv2.HorizontalPodAutoscaler](s, autoscalingv2.SchemeGroupVersion, "horizontalpodautoscalers", namespaced)
	return s
}

func serve[T object](s *store, version schema.GroupVersion, resource string, namespaced bool) typed[T] {
	goType := reflect.TypeFor[T]().Elem()
	t := &table{
		store:      s,
		resource:   version.WithResource(resource).GroupResource(),
		kind:       version.WithKind(goType.Name()),
		namespaced: namespaced,
		goType:     goType,
		objects:    map[key]object{},
		index:      map[term]map[key]struct{}{},
		watchers:   map[term]map[*watcher]struct{}{},
	}
	s.tables[version.WithResource(resource)] = t
	return typed[T]{t}
}

// currentUID grows with the revision, so UIDs sort by age.
func (s *store) currentUID() types.UID {
	return types.UID(fmt.Sprintf("00000000-0000-4000-8000-%012x", s.revision))
}

// A table holds the objects of one resource.
type table struct {
	store      *store
	resource   schema.GroupResource
	kind       schema.GroupVersionKind
	namespaced bool
	goType     reflect.Type

	objects  map[key]object
	index    map[term]map[key]struct{}
	watchers map[term]map[*watcher]struct{}
	history  history
	// observer hears of each change. It may queue work, but must not change the store.
	observer func(before, after object)
}

// blank returns an empty object of the table's kind.
func (t *table) blank() object { return reflect.New(t.goType).Interface().(object) }

// put adds or replaces an object, which the caller must not modify afterwards.
func (t *table) put(obj object) {
	t.store.revision++
	before := t.objects[keyOf(obj)]
	if before == nil {
		obj.SetUID(t.store.currentUID())
		obj.SetCreationTimestamp(now())
		obj.SetGeneration(1)
	}
	obj.SetResourceVersion(strconv.FormatUint(t.store.revision, 10))
	obj.GetObjectKind().SetGroupVersionKind(t.kind)
	t.objects[keyOf(obj)] = obj
	t.changed(keyOf(obj), before, obj)
}

func (t *table) remove(k key) {
	if before := t.objects[k]; before != nil {
		t.store.revision++
		delete(t.objects, k)
		t.changed(k, before, nil)
	}
}

func (t *table) changed(k key, before, after object) {
	was, is := termsOf(before), termsOf(after)
	for _, term := range was {
		if !slices.Contains(is, term) {
			removeFrom(t.index, term, k)
		}
	}
	for _, term := range is {
		if !slices.Contains(was, term) {
			addTo(t.index, term, k)
		}
	}
	t.publish(change{t.store.revision, before, after}, append(was, is...))
	if t.observer != nil {
		t.observer(before, after)
	}
}

func addTo[V comparable](sets map[term]map[V]struct{}, at term, value V) {
	if sets[at] == nil {
		sets[at] = map[V]struct{}{}
	}
	sets[at][value] = struct{}{}
}

func removeFrom[V comparable](sets map[term]map[V]struct{}, at term, value V) {
	delete(sets[at], value)
	if len(sets[at]) == 0 {
		delete(sets, at)
	}
}

// now has the precision that survives encoding.
func now() metav1.Time { return metav1.Now().Rfc3339Copy() }

// typed is a table seen with its Go type. A missing object is a nil pointer.
type typed[T object] struct{ *table }

func (t typed[T]) get(k key) T {
	obj, _ := t.objects[k].(T)
	return obj
}

// find returns the objects that have the term, in order of their keys.
func (t typed[T]) find(by term) []T {
	keys := maps.Keys(t.index[by])
	if by == everything {
		keys = maps.Keys(t.objects)
	}
	var found []T
	for _, k := range slices.SortedFunc(keys, key.compare) {
		found = append(found, t.get(k))
	}
	return found
}

func (t typed[T]) observe(observer func(before, after T)) {
	t.observer = func(before, after object) {
		was, _ := before.(T)
		is, _ := after.(T)
		observer(was, is)
	}
}
