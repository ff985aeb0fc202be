package kubesim

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
)

var (
	cordonTaint      = corev1.Taint{Key: corev1.TaintNodeUnschedulable, Effect: corev1.TaintEffectNoSchedule}
	unreachableTaint = corev1.Taint{Key: corev1.TaintNodeUnreachable, Effect: corev1.TaintEffectNoExecute}
	notReadyTaint    = corev1.Taint{Key: corev1.TaintNodeNotReady, Effect: corev1.TaintEffectNoSchedule}
)

// Cordoned reports whether a node is unschedulable.
func (c *Cluster) Cordoned(name string) (cordoned bool) {
	c.do(func() {
		node := c.nodes.get(named(name))
		cordoned = node != nil && node.Spec.Unschedulable
	})
	return cordoned
}

// Evictable returns, as namespace/name, the pods on a node that a drain should have removed.
// Finished, mirror and DaemonSet pods are not among them, nor is one that tolerates the cordon
// and came after it.
func (c *Cluster) Evictable(name string) (pods []string) {
	c.do(func() {
		if m := c.machines[name]; m != nil {
			pods = c.evictable(m)
		}
	})
	return pods
}

func (c *Cluster) evictable(m *machine) (names []string) {
	for _, pod := range c.pods.find(onNode(m.node.Name)) {
		returned := m.cordonedAt != "" && pod.UID > m.cordonedAt && tolerates(pod, cordonTaint)
		if !finished(pod) && !boundToNode(pod) && !returned {
			names = append(names, keyOf(pod).String())
		}
	}
	return names
}

func (c *Cluster) nodeChanged(before, after *corev1.Node) {
	if after == nil {
		m := c.machines[before.Name]
		m.powerChanges++
		c.scheduler.unfile(m)
		delete(c.machines, before.Name)
		c.work.nodes.add(keyOf(before))
		return
	}
	if before == nil {
		c.machines[after.Name] = c.newMachine(after)
	}
	m := c.machines[after.Name]
	m.node = after
	c.work.nodes.add(keyOf(after))
	if before == nil {
		return
	}
	if before.Spec.Unschedulable != after.Spec.Unschedulable {
		c.cordonChanged(m)
	}
	if !maps.Equal(before.Labels, after.Labels) || !maps.Equal(before.Status.Allocatable, after.Status.Allocatable) {
		c.retry(c.scheduler.crowdedOut)
	}
}

func (c *Cluster) newMachine(node *corev1.Node) *machine {
	m := &machine{node: node, running: true}
	for _, pod := range c.pods.find(onNode(node.Name)) {
		if !finished(pod) {
			m.carry(demandOf(pod), 1)
		}
	}
	return m
}

func (c *Cluster) cordonChanged(m *machine) {
	name := m.node.Name
	if m.node.Spec.Unschedulable {
		m.cordonedAt = c.currentUID()
		c.announce(EventCordon, name)
		return
	}
	m.cordonedAt = ""
	c.announce(EventUncordon, name)
	if m.operatorCordon {
		m.operatorCordon = false
		c.record.violate("the operator's cordon on %s was lifted", name)
	}
}

func (c *Cluster) syncNode(k key) {
	m := c.machines[k.name]
	if m == nil {
		for _, pod := range c.pods.find(onNode(k.name)) {
			c.pods.remove(keyOf(pod))
		}
		return
	}
	if taints := taintsFor(m.node); !slices.Equal(taints, m.node.Spec.Taints) {
		next := *m.node
		next.Spec.Taints = taints
		c.nodes.put(&next)
	}
	if c.scheduler.file(m) {
		c.retry(c.scheduler.unwelcome)
		c.retry(c.scheduler.crowdedOut)
	}
	c.runDaemons(m.node)
}

// taintsFor returns a node's taints with those that mirror its cordon and its readiness put right.
func taintsFor(node *corev1.Node) []corev1.Taint {
	taints := slices.Clone(node.Spec.Taints)
	set := func(taint corev1.Taint, wanted bool) {
		if !wanted {
			taints = slices.DeleteFunc(taints, func(t corev1.Taint) bool { return t.MatchTaint(&taint) })
		} else if !slices.ContainsFunc(taints, func(t corev1.Taint) bool { return t.MatchTaint(&taint) }) {
			taints = append(taints, taint)
		}
	}
	set(cordonTaint, node.Spec.Unschedulable)
	set(unreachableTaint, readyStatus(node) == corev1.ConditionUnknown)
	set(notReadyTaint, readyStatus(node) == corev1.ConditionFalse)
	return taints
}

func readyStatus(node *corev1.Node) corev1.ConditionStatus {
	for _, condition := range node.Status.Conditions {
		if condition.Type == corev1.NodeReady {
			return condition.Status
		}
	}
	return corev1.ConditionFalse
}
