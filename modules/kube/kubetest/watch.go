package kubetest

import (
	"encoding/json"
	"net/http"
	"path"
	"reflect"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
)

// A moment holds copies of a resource's objects, by namespace and name. Tests change Objects
// at will, so a watch finds its events by comparing moments.
type moment map[string]runtime.Object

type event struct {
	Type   watch.EventType `json:"type"`
	Object runtime.Object  `json:"object"`
}

// remember keeps the present moment, and returns the version from which to watch it.
func (c *Cluster) remember(resource string) string {
	now := moment{}
	add := func(object metav1.Object) {
		copied := object.(runtime.Object).DeepCopyObject()
		copied.GetObjectKind().SetGroupVersionKind(blank(resource).GetObjectKind().GroupVersionKind())
		now[path.Join(object.GetNamespace(), object.GetName())] = copied
	}
	switch resource {
	case "nodes":
		for _, node := range c.objects.Nodes {
			add(node)
		}
	case "pods":
		for i := range c.objects.Pods {
			add(&c.objects.Pods[i])
		}
	default:
		for i := range c.objects.Budgets {
			add(&c.objects.Budgets[i])
		}
	}
	version := "moment-" + c.nextVersion()
	c.moments[version] = now
	return version
}

func blank(resource string) runtime.Object {
	switch resource {
	case "nodes":
		return &corev1.Node{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Node"}}
	case "pods":
		return &corev1.Pod{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Pod"}}
	}
	return &policyv1.PodDisruptionBudget{TypeMeta: metav1.TypeMeta{APIVersion: "policy/v1", Kind: "PodDisruptionBudget"}}
}

// Compact forgets the past, so that a watch cannot go on where an earlier one ended.
func (c *Cluster) Compact() { c.With(func(*Objects) { clear(c.moments) }) }

func (c *Cluster) announce() {
	close(c.changed)
	c.changed = make(chan struct{})
}

// stream serves a watch of a whole resource.
func (c *Cluster) stream(w http.ResponseWriter, r *http.Request, seen moment) {
	resource, encoder := path.Base(r.URL.Path), json.NewEncoder(w)
	for {
		c.mu.Lock()
		version, changed := c.remember(resource), c.changed
		now := c.moments[version]
		c.mu.Unlock()
		bookmark := blank(resource)
		bookmark.(metav1.Object).SetResourceVersion(version)
		for _, e := range append(differences(seen, now), event{watch.Bookmark, bookmark}) {
			_ = encoder.Encode(e) // the client may have gone
		}
		_ = http.NewResponseController(w).Flush()
		select {
		case <-changed:
			seen = now
		case <-r.Context().Done():
			return
		}
	}
}

func differences(before, after moment) (events []event) {
	for key, object := range before {
		if after[key] == nil {
			events = append(events, event{watch.Deleted, object})
		}
	}
	for key, object := range after {
		if before[key] == nil {
			events = append(events, event{watch.Added, object})
		} else if !reflect.DeepEqual(before[key], object) {
			events = append(events, event{watch.Modified, object})
		}
	}
	return events
}
