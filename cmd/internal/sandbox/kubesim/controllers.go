package kubesim

import (
	"cmp"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// A queue holds the keys that one controller has yet to look at, each once.
type queue struct {
	sync   func(key)
	keys   []key
	queued map[key]bool
}

func newQueue(sync func(key)) *queue { return &queue{sync: sync, queued: map[key]bool{}} }

func (q *queue) add(k key) {
	if !q.queued[k] {
		q.queued[k] = true
		q.keys = append(q.keys, k)
	}
}

// step handles one key, and reports whether there was one.
func (q *queue) step() bool {
	if len(q.keys) == 0 {
		return false
	}
	k := q.keys[0]
	q.keys = q.keys[1:]
	delete(q.queued, k)
	q.sync(k)
	return true
}

type workQueues struct {
	budgets, nodes, unscheduled, replicaSets, statefulSets, daemonSets, deployments *queue
	// due holds what was put off with no delay.
	due []func()
}

// settle works until nothing is left. Budgets come first, so that they see every dip.
func (w *workQueues) settle() {
	for {
		if !w.budgets.step() && !w.nodes.step() && !w.unscheduled.step() && !w.stepDue() &&
			!w.replicaSets.step() && !w.statefulSets.step() && !w.daemonSets.step() && !w.deployments.step() {
			return
		}
	}
}

func (w *workQueues) stepDue() bool {
	if len(w.due) == 0 {
		return false
	}
	change := w.due[0]
	w.due = w.due[1:]
	change()
	return true
}

func (c *Cluster) startControllers() {
	c.work = workQueues{
		budgets:      newQueue(c.syncBudget),
		nodes:        newQueue(c.syncNode),
		unscheduled:  newQueue(c.schedule),
		replicaSets:  newQueue(c.syncReplicaSet),
		statefulSets: newQueue(c.syncStatefulSet),
		daemonSets:   newQueue(c.syncDaemonSet),
		deployments:  newQueue(c.syncDeployment),
	}
	c.nodes.observe(c.nodeChanged)
	c.pods.observe(c.podChanged)
	c.budgets.observe(func(before, after *policyv1.PodDisruptionBudget) {
		if after != nil && (before == nil || before.Generation != after.Generation) {
			c.work.budgets.add(keyOf(after))
		}
	})
	c.deployments.observe(func(before, after *appsv1.Deployment) { c.work.deployments.add(keyOf(cmp.Or(after, before))) })
	c.statefulSets.observe(func(before, after *appsv1.StatefulSet) { c.work.statefulSets.add(keyOf(cmp.Or(after, before))) })
	c.replicaSets.observe(func(before, after *appsv1.ReplicaSet) {
		c.work.replicaSets.add(keyOf(cmp.Or(after, before)))
		c.wakeOwner(cmp.Or(after, before))
	})
	c.daemonSets.observe(func(before, _ *appsv1.DaemonSet) {
		if before == nil {
			for _, node := range c.nodes.find(everything) {
				c.work.nodes.add(keyOf(node))
			}
		}
	})
}

func (c *Cluster) podChanged(before, after *corev1.Pod) {
	c.account(before, -1)
	c.account(after, +1)
	pod := cmp.Or(after, before)
	c.wakeOwner(pod)
	c.wakeBudgets(pod)
	if before != nil && after != nil && !equality.Semantic.DeepEqual(before.Labels, after.Labels) {
		c.wakeBudgets(before)
	}
	switch {
	case after == nil:
		c.podGone(before)
	case terminating(after):
		if before == nil || !terminating(before) {
			c.stopPod(after)
		}
	case after.Spec.NodeName == "":
		if before == nil {
			c.work.unscheduled.add(keyOf(after))
		}
	case before == nil || before.Spec.NodeName == "":
		c.attachVolumes(after)
		c.startPod(after)
	}
}

func (c *Cluster) podGone(pod *corev1.Pod) {
	c.scheduler.forget(keyOf(pod))
	if pod.Spec.NodeName == "" {
		return
	}
	c.retry(c.scheduler.crowdedOut)
	c.detachVolumes(pod)
	if boundToNode(pod) {
		c.work.nodes.add(named(pod.Spec.NodeName))
	}
}

func (c *Cluster) wakeOwner(obj object) {
	owner := metav1.GetControllerOfNoCopy(obj)
	if owner == nil {
		return
	}
	k := key{obj.GetNamespace(), owner.Name}
	switch owner.Kind {
	case "Deployment":
		c.work.deployments.add(k)
	case "ReplicaSet":
		c.work.replicaSets.add(k)
	case "StatefulSet":
		c.work.statefulSets.add(k)
	case "DaemonSet":
		c.work.daemonSets.add(k)
	}
}

// A tally counts an owner's live pods, so that a DaemonSet's status needs no walk over them.
type tally struct{ pods, ready int32 }

// account adds a pod to, or takes it from, its owner's tally and its node's load.
func (c *Cluster) account(pod *corev1.Pod, sign int32) {
	if pod == nil || finished(pod) {
		return
	}
	if m := c.machines[pod.Spec.NodeName]; m != nil {
		m.carry(demandOf(pod), int64(sign))
	}
	if owner := metav1.GetControllerOfNoCopy(pod); owner != nil && !terminating(pod) {
		count := c.tallies[string(owner.UID)]
		count.pods += sign
		if ready(pod) {
			count.ready += sign
		}
		c.tallies[string(owner.UID)] = count
	}
}

func (c *Cluster) tallyOf(owner object) tally { return c.tallies[string(owner.GetUID())] }

// collectDependents removes what a deleted object owned.
func (c *Cluster) collectDependents(owner object) {
	for _, set := range c.replicaSets.find(ownedBy(owner)) {
		c.replicaSets.remove(keyOf(set))
		c.collectDependents(set)
	}
	for _, pod := range c.pods.find(ownedBy(owner)) {
		c.terminate(pod, nil)
	}
}
