package kubetest

import (
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"

	jsonpatch "github.com/evanphx/json-patch/v5"
	appsv1 "k8s.io/api/apps/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
)

// pageSize is small, so that tests see paging.
const pageSize = 4

// ServeHTTP implements http.Handler.
func (c *Cluster) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return
	}
	w.Header().Set("Content-Type", "application/json")
	if from := c.serve(w, r, body); from != nil {
		c.stream(w, r, from)
	}
}

// serve answers r, unless it opens a watch: then it returns the moment at which that begins.
func (c *Cluster) serve(w http.ResponseWriter, r *http.Request, body []byte) moment {
	c.mu.Lock()
	defer c.mu.Unlock()
	defer c.announce()
	verb := r.Method
	if r.URL.Query().Has("watch") {
		verb = "WATCH"
	}
	c.objects.Requests = append(c.objects.Requests, verb+" "+r.URL.Path)
	answer := c.answer(r, body)
	if answer == nil {
		return c.moments[r.URL.Query().Get("resourceVersion")]
	}
	if status, isStatus := answer.(*metav1.Status); isStatus {
		if status.Code == http.StatusTooManyRequests {
			w.Header().Set("Retry-After", "10")
		}
		w.WriteHeader(int(status.Code))
	}
	_ = json.NewEncoder(w).Encode(answer) // the client may have gone
	return nil
}

func status(code int) runtime.Object {
	s := &metav1.Status{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Status"}, Code: int32(code), Message: http.StatusText(code)}
	if s.Status = metav1.StatusSuccess; code >= http.StatusBadRequest {
		s.Status = metav1.StatusFailure
	}
	return s
}

func (c *Cluster) answer(r *http.Request, body []byte) runtime.Object {
	o := &c.objects
	if o.Intercept != nil {
		if code := o.Intercept(r); code != 0 {
			return status(code)
		}
	}
	path := strings.Split(r.URL.Path, "/")
	switch parent, last := path[len(path)-2], path[len(path)-1]; {
	case r.Header.Get("Authorization") != "Bearer test":
		return status(http.StatusUnauthorized)
	case r.URL.Query().Has("watch"):
		if c.moments[r.URL.Query().Get("resourceVersion")] == nil {
			return status(http.StatusGone)
		}
		return nil
	case last == "healthz", last == "readyz":
		return status(http.StatusOK)
	case parent == "nodes":
		return c.node(last, body)
	case last == "eviction":
		return c.evict(body)
	case parent == "leases", last == "leases":
		return c.lease(r.Method, body)
	case last == "selfsubjectaccessreviews":
		review := decode[authorizationv1.SelfSubjectAccessReview](c, body)
		review.Status.Allowed = review.Spec.ResourceAttributes == nil || !slices.Contains(o.Denied, review.Spec.ResourceAttributes.Resource)
		return review
	case parent == "persistentvolumeclaims":
		return &corev1.PersistentVolumeClaim{Spec: corev1.PersistentVolumeClaimSpec{VolumeName: o.CSIClaims[last]}}
	case parent == "persistentvolumes":
		volume := &corev1.PersistentVolume{}
		volume.Spec.CSI = &corev1.CSIPersistentVolumeSource{Driver: "disk", VolumeHandle: last}
		return volume
	default:
		return c.list(r, last)
	}
}

func (c *Cluster) list(r *http.Request, resource string) runtime.Object {
	o, query := &c.objects, r.URL.Query()
	selector, err := labels.Parse(query.Get("labelSelector"))
	if err != nil {
		return status(http.StatusBadRequest)
	}
	switch resource {
	case "nodes":
		list := &corev1.NodeList{ListMeta: metav1.ListMeta{ResourceVersion: c.remember(resource)}}
		for _, name := range slices.Sorted(maps.Keys(o.Nodes)) {
			if selector.Matches(labels.Set(o.Nodes[name].Labels)) {
				list.Items = append(list.Items, *o.Nodes[name])
			}
		}
		return list
	case "pods":
		node, byNode := strings.CutPrefix(query.Get("fieldSelector"), "spec.nodeName=")
		list := &corev1.PodList{Items: slices.DeleteFunc(slices.Clone(o.Pods), func(p corev1.Pod) bool {
			return byNode && p.Spec.NodeName != node || !selector.Matches(labels.Set(p.Labels))
		})}
		list.ResourceVersion = c.remember(resource)
		start, _ := strconv.Atoi(query.Get("continue")) // 0 on the first page
		if list.Items = list.Items[min(start, len(list.Items)):]; len(list.Items) > pageSize {
			list.Items, list.Continue = list.Items[:pageSize], strconv.Itoa(start+pageSize)
		}
		return list
	case "poddisruptionbudgets":
		return &policyv1.PodDisruptionBudgetList{ListMeta: metav1.ListMeta{ResourceVersion: c.remember(resource)}, Items: o.Budgets}
	case "persistentvolumes":
		return &corev1.PersistentVolumeList{}
	case "daemonsets":
		return &appsv1.DaemonSetList{Items: o.DaemonSets}
	}
	c.t.Errorf("unexpected request: %s %s", r.Method, r.URL)
	return status(http.StatusNotFound)
}

func decode[T any](c *Cluster, body []byte) *T {
	object := new(T)
	if err := json.Unmarshal(body, object); err != nil {
		c.t.Errorf("the request is not JSON: %v", err)
	}
	return object
}

func (c *Cluster) nextVersion() string {
	c.version++
	return strconv.Itoa(c.version)
}

func (c *Cluster) node(name string, patch []byte) runtime.Object {
	node := c.objects.Nodes[name]
	switch {
	case node == nil:
		return status(http.StatusNotFound)
	case len(patch) == 0:
		return node
	}
	before, _ := json.Marshal(node) // a Node always can be
	after, err := jsonpatch.MergePatch(before, patch)
	if err != nil {
		return status(http.StatusBadRequest)
	}
	patched := decode[corev1.Node](c, after)
	if patched.ResourceVersion != node.ResourceVersion {
		return status(http.StatusConflict)
	}
	patched.ResourceVersion = c.nextVersion()
	c.objects.Nodes[name] = patched
	return patched
}

func (c *Cluster) evict(body []byte) runtime.Object {
	o, eviction := &c.objects, decode[policyv1.Eviction](c, body)
	i := slices.IndexFunc(o.Pods, func(p corev1.Pod) bool { return p.Name == eviction.Name })
	if i < 0 {
		return status(http.StatusNotFound)
	}
	if wanted := eviction.DeleteOptions.Preconditions; wanted != nil && *wanted.UID != o.Pods[i].UID {
		return status(http.StatusConflict)
	}
	if o.Evict != nil {
		if code := o.Evict(&o.Pods[i]); code != 0 {
			return status(code)
		}
	}
	o.Evictions = append(o.Evictions, *eviction)
	if Terminating(&o.Pods[i]); !o.Lingers {
		o.Pods = slices.Delete(o.Pods, i, i+1)
	}
	return status(http.StatusCreated)
}

func (c *Cluster) lease(method string, body []byte) runtime.Object {
	current := c.objects.Lease
	switch {
	case current == nil && method != http.MethodPost:
		return status(http.StatusNotFound)
	case method == http.MethodGet:
		return current
	}
	next := decode[coordinationv1.Lease](c, body)
	if current != nil && next.ResourceVersion != current.ResourceVersion {
		return status(http.StatusConflict)
	}
	next.ResourceVersion = c.nextVersion()
	c.objects.Lease = next
	return next
}
