package kube

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	"orchd/modules/kube/forecast"
)

// successorLag is how long a controller may take to make a pod once its predecessor is gone.
const successorLag = 3 * time.Second

// holdBack says why the drain itself keeps the pod for now, where the API would let it go.
func (d *drain) holdBack(ctx context.Context, p *pod) error {
	if p.mustFinish {
		return errors.New("it " + forecast.MustFinishText)
	}
	if !d.options.Staggered || !p.critical || !p.ready || p.consents || p.ownerKind != "ReplicaSet" && p.ownerKind != "StatefulSet" {
		return nil
	}
	// Nothing else guards this eviction, so the cache will not do.
	replicas, err := d.client.listPodsOf(ctx, p.siblings(), p.owner())
	if err != nil {
		return err
	}
	// Where there is a budget, its author has decided.
	if err = d.client.criticals.admit(p, replicas[p.owner()], d.cordoned, d.client.Now()); err != nil && len(d.budgetsOf(ctx, p)) > 0 {
		return nil
	}
	return err
}

// siblings selects at least the pods of the same controller.
func (p *pod) siblings() labels.Selector {
	if hash := p.labels[appsv1.DefaultDeploymentUniqueLabelKey]; hash != "" && p.ownerKind == "ReplicaSet" {
		return labels.Set{appsv1.DefaultDeploymentUniqueLabelKey: hash}.AsSelector()
	}
	return labels.Everything()
}

// criticalEvictions holds the ready replicas of critical workloads that drains have let go. The zero value is ready.
type criticalEvictions struct {
	mu      sync.Mutex
	byOwner map[Owner]map[types.UID]*criticalEviction
}

type criticalEviction struct{ asked, lastSeen time.Time }

// admit notes that the pod goes, unless it is the last that is ready while the successor of another is on its way.
// A successor that has no Node to go to is not on its way.
func (c *criticalEvictions) admit(p *pod, replicas []Replica, cordoned, now time.Time) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	gone := c.byOwner[p.owner()]
	others := slices.DeleteFunc(replicas, func(r Replica) bool { return r.UID == p.uid })
	if !slices.ContainsFunc(others, func(r Replica) bool { return r.Ready && gone[r.UID] == nil }) {
		// After a crash, only the cordon's date says which pods are successors.
		awaited := (&criticalEviction{asked: cordoned.Add(successorLag - time.Second)}).awaited("", others, now)
		for uid, earlier := range gone {
			awaited = cmp.Or(earlier.awaited(uid, others, now), awaited)
		}
		if awaited != "" {
			return fmt.Errorf("it is the last ready replica of a critical workload, while %s", awaited)
		}
	}
	if c.byOwner == nil {
		c.byOwner = map[Owner]map[types.UID]*criticalEviction{}
	}
	if gone == nil {
		c.byOwner[p.owner()] = map[types.UID]*criticalEviction{}
	}
	c.byOwner[p.owner()][p.uid] = &criticalEviction{now, now}
	return nil
}

func (e *criticalEviction) awaited(uid types.UID, others []Replica, now time.Time) string {
	if slices.ContainsFunc(others, func(r Replica) bool { return r.UID == uid }) {
		e.lastSeen = now
	}
	stranded := false
	for _, r := range others {
		successor := r.Live && !r.Ready && r.Created.After(e.asked.Add(-successorLag))
		if successor && !r.Unschedulable {
			return r.Describe()
		}
		stranded = stranded || successor
	}
	if !stranded && now.Sub(e.lastSeen) < successorLag {
		return "another has yet to be replaced"
	}
	return ""
}

// forget takes back admit for a pod that was not evicted after all.
func (c *criticalEvictions) forget(p *pod) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.byOwner[p.owner()], p.uid)
}
