package kubesim

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
)

// The defaults of a real cluster.
const (
	// nodeGrace is how long a silent Node keeps saying Ready.
	nodeGrace = 50 * time.Second
	// podGrace is how much longer its pods are left on it.
	podGrace = 5 * time.Minute
)

// A machine is the truth behind a Node.
type machine struct {
	node *corev1.Node
	// running says that the kubelet and the pods run.
	running bool
	// powerChanges counts the times that the machine went down or came up.
	powerChanges int
	// cordonedAt is less than the UID of everything made since the cordon, if there is one.
	cordonedAt types.UID

	load     load
	pool     *pool
	position int

	// The rest is set by faults.
	operatorCordon                   bool
	bootBreaksDaemons, daemonsBroken bool
	atBoot, defects                  []defect
	afterDrain                       []func()
}

// NodeDown says that a node's machine has stopped. As with a real one, the Node and its pods
// keep saying Ready for 50 seconds, and the pods are deleted five minutes after that.
func (c *Cluster) NodeDown(name string) {
	c.do(func() {
		m := c.machines[name]
		if m == nil {
			return
		}
		if m.running && m.node.Spec.Unschedulable && len(m.node.Status.VolumesAttached) > 0 {
			c.record.violate("node %s went down with volume %s attached", name, m.node.Status.VolumesAttached[0].Name)
		}
		c.silence(m)
		c.unlessPowerChanges(m, nodeGrace, func() { c.markUnreachable(m) })
		c.unlessPowerChanges(m, nodeGrace+podGrace, func() { c.abandonPods(m) })
	})
}

// NodeUp says that a node's machine has booted. The Node reports the boot ID after PodStart,
// and its pods need as long again.
func (c *Cluster) NodeUp(name, bootID string) {
	c.do(func() {
		m := c.machines[name]
		if m == nil {
			return
		}
		c.silence(m)
		m.daemonsBroken, m.defects = m.bootBreaksDaemons, m.atBoot
		c.unlessPowerChanges(m, c.opts.PodStart, func() { c.startKubelet(m, bootID) })
	})
}

func (c *Cluster) unlessPowerChanges(m *machine, delay time.Duration, change func()) {
	then := m.powerChanges
	c.after(delay, func() {
		if m.powerChanges == then {
			change()
		}
	})
}

// silence stops a machine, of which the API learns nothing.
func (c *Cluster) silence(m *machine) {
	m.running = false
	m.powerChanges++
	for _, pod := range c.pods.find(onNode(m.node.Name)) {
		c.wakeBudgets(pod)
	}
}

func (c *Cluster) markUnreachable(m *machine) {
	next := *m.node
	next.Status.Conditions = readiness(corev1.ConditionUnknown, "NodeStatusUnknown", "Kubelet stopped posting node status.")
	c.nodes.put(&next)
	c.markPodsUnready(next.Name)
}

// abandonPods deletes the pods of a silent node. With no kubelet to stop them, they stay Terminating.
func (c *Cluster) abandonPods(m *machine) {
	for _, pod := range c.pods.find(onNode(m.node.Name)) {
		if !boundToNode(pod) && !tolerates(pod, unreachableTaint) {
			c.terminate(pod, nil)
		}
	}
}

func (c *Cluster) startKubelet(m *machine, bootID string) {
	m.running = true
	next := *m.node
	next.Status.NodeInfo.BootID = bootID
	next.Status.Conditions = kubeletReady()
	c.nodes.put(&next)
	c.markPodsUnready(next.Name)
	for _, pod := range c.pods.find(onNode(next.Name)) {
		if terminating(pod) {
			c.pods.remove(keyOf(pod))
		} else {
			c.startPod(pod)
		}
	}
}

func kubeletReady() []corev1.NodeCondition {
	return readiness(corev1.ConditionTrue, "KubeletReady", "kubelet is posting ready status")
}

func readiness(status corev1.ConditionStatus, reason, message string) []corev1.NodeCondition {
	return []corev1.NodeCondition{{
		Type: corev1.NodeReady, Status: status, Reason: reason, Message: message, LastHeartbeatTime: now(), LastTransitionTime: now(),
	}}
}
