package kube

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
)

// ToCount is what Wanted would like to have. No run is refused for the lack of it.
var ToCount = []Permission{{Verb: "get", Group: "apps", Resource: "replicasets"}, {Verb: "get", Group: "apps", Resource: "statefulsets"}}

// An Owner is the controller of some pods. Its JSON names are a stored format.
type Owner struct {
	Namespace string `json:"namespace"`
	Kind      string `json:"kind"`
	Name      string `json:"name"`
}

func (o Owner) String() string { return o.Kind + " " + o.Namespace + "/" + o.Name }

func (p *pod) owner() Owner { return Owner{p.namespace, p.ownerKind, p.ownerName} }

// A Replica is how one pod is doing. Its times are the cluster's.
type Replica struct {
	Namespace, Name, Node string
	UID                   types.UID
	// Owner has no Kind where the pod has no controller.
	Owner Owner
	// Crashed is when one of its containers last ended after a short run.
	Created, ReadyChanged, Crashed time.Time
	Restarts                       int
	// Live says that it has neither finished nor been deleted, and Ready implies that.
	Live, Ready, Terminating, Unschedulable bool
	// Stays says that it is a static pod or a DaemonSet's. Lasting says that it is meant to run for good, unlike a Job's.
	Stays, Lasting bool
	// Key is that of its Resident, where it Stays.
	Key string
	// Trouble is what its status says against it.
	Trouble string
}

func (p *pod) replica() Replica {
	live := !p.terminating && !p.finished()
	var key string
	if p.resident != nil {
		key = p.resident.Key
	}
	return Replica{
		Namespace: p.namespace, Name: p.name, Node: p.node, UID: p.uid, Owner: p.owner(),
		Created: p.created.time(), ReadyChanged: p.readyChanged.time(), Crashed: p.crashed.time(), Restarts: int(p.restarts),
		Live: live, Ready: live && p.ready, Terminating: p.terminating, Unschedulable: p.unschedulable,
		Stays: p.mirror || p.daemon(), Lasting: !p.runsToAnEnd, Key: key, Trouble: p.trouble,
	}
}

func (r Replica) String() string { return r.Namespace + "/" + r.Name }

// Steady reports whether the pod is ready, and not merely between two crashes.
func (r Replica) Steady(now time.Time) bool { return r.Ready && now.Sub(r.Crashed) > shortRun }

// Describe says of a pod that is not ready where it is, and why.
func (r Replica) Describe() string {
	text := fmt.Sprintf("pod %s is not ready on %s", r, r.Node)
	if r.Node == "" {
		text = fmt.Sprintf("pod %s is Pending", r)
	}
	if r.Trouble != "" {
		text += " (" + r.Trouble + ")"
	}
	return text
}

func oldestFirst(a, b Replica) int {
	return cmp.Or(a.Created.Compare(b.Created), cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
}

// Now is the time by the API servers' clock, to about a second.
func (c *Client) Now() time.Time { return c.servers.now() }

// recall reports whether use has been handed a current cache. It does not start one.
func (c *Client) recall(ctx context.Context, use func(*clusterView)) bool {
	return c.cache.running() && c.cached(ctx, use) == nil
}

// PodsOn returns a Node's pods, oldest first. It reads the cache where that is current, so it is for choosing and waiting.
func (c *Client) PodsOn(ctx context.Context, node string) (found []Replica, err error) {
	if !c.recall(ctx, func(v *clusterView) {
		found = slices.Grow(found, len(v.pods.byNode[node]))
		for p := range v.pods.on(node) {
			found = append(found, p.replica())
		}
	}) {
		var pods []pod
		pods, err = c.podsOn(ctx, node)
		for i := range pods {
			found = append(found, pods[i].replica())
		}
	}
	slices.SortFunc(found, oldestFirst)
	return found, err
}

// PodsOf is PodsOn for the pods of controllers.
func (c *Client) PodsOf(ctx context.Context, owners ...Owner) (map[Owner][]Replica, error) {
	return c.podsOf(ctx, labels.Everything(), owners...)
}

// podsOf may leave out the pods that narrow does not select, which spares the API a list of the whole namespace.
func (c *Client) podsOf(ctx context.Context, narrow labels.Selector, owners ...Owner) (map[Owner][]Replica, error) {
	found := map[Owner][]Replica{}
	if !c.recall(ctx, func(v *clusterView) {
		for _, owner := range owners {
			found[owner] = slices.Grow([]Replica(nil), len(v.pods.byOwner[owner]))
			for p := range v.pods.byOwner[owner] {
				found[owner] = append(found[owner], p.replica())
			}
		}
	}) {
		return c.listPodsOf(ctx, narrow, owners...)
	}
	return sortEach(found), nil
}

// listPodsOf is podsOf by the API's own word.
func (c *Client) listPodsOf(ctx context.Context, narrow labels.Selector, owners ...Owner) (map[Owner][]Replica, error) {
	found, listed := map[Owner][]Replica{}, map[string]bool{}
	for _, owner := range owners {
		if listed[owner.Namespace] || owner.Kind == "" {
			continue
		}
		listed[owner.Namespace] = true
		pods, err := c.listPods(ctx, owner.Namespace, metav1.ListOptions{LabelSelector: narrow.String()})
		if err != nil {
			return nil, err
		}
		for i := range pods {
			if p := &pods[i]; p.namespace == owner.Namespace && slices.Contains(owners, p.owner()) {
				found[p.owner()] = append(found[p.owner()], p.replica())
			}
		}
	}
	return sortEach(found), nil
}

func sortEach(byOwner map[Owner][]Replica) map[Owner][]Replica {
	for _, replicas := range byOwner {
		slices.SortFunc(replicas, oldestFirst)
	}
	return byOwner
}

// ErrUncounted says that there is no telling how many pods a controller should have.
var ErrUncounted = errors.New("orchd cannot see how many it should have")

// Wanted returns how many pods the controller should have, which is none once it is deleted, and why it fails to make one, if it says.
func (c *Client) Wanted(ctx context.Context, owner Owner) (pods int, failure string, err error) {
	var meta metav1.ObjectMeta
	var replicas *int32
	switch apps := c.api.AppsV1(); owner.Kind {
	case "ReplicaSet":
		var set *appsv1.ReplicaSet
		if set, err = apps.ReplicaSets(owner.Namespace).Get(ctx, owner.Name, metav1.GetOptions{}); err == nil {
			meta, replicas = set.ObjectMeta, set.Spec.Replicas
			for _, condition := range set.Status.Conditions {
				failure = condition.Message // its only kind is ReplicaFailure
			}
		}
	case "StatefulSet":
		var set *appsv1.StatefulSet
		if set, err = apps.StatefulSets(owner.Namespace).Get(ctx, owner.Name, metav1.GetOptions{}); err == nil {
			meta, replicas = set.ObjectMeta, set.Spec.Replicas
		}
	default:
		return 0, "", ErrUncounted
	}
	switch {
	case apierrors.IsNotFound(err), meta.DeletionTimestamp != nil:
		return 0, "", nil
	case apierrors.IsForbidden(err):
		return 0, "", fmt.Errorf("%w without the permission to get %ss", ErrUncounted, owner.Kind)
	case err != nil:
		return 0, "", fmt.Errorf("reading %s: %w", owner, err)
	}
	return int(ptr.Deref(replicas, 1)), failure, nil
}

// Evict asks once that the pod be evicted, within its budget.
func (c *Client) Evict(ctx context.Context, r Replica) error {
	return (&drain{client: c}).evict(ctx, &pod{namespace: r.Namespace, name: r.Name, uid: r.UID})
}
