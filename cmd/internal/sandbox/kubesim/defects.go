package kubesim

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// A defect is something that is wrong with a node whose Node is Ready.
type defect int

const (
	noNetworkPlugin defect = iota
	noForwarding
	staticPodCrashes
)

const extraStaticPod = "kube-vip"

func (m *machine) has(d defect) bool { return slices.Contains(m.defects, d) }

func afterBoot(d defect) func(*Cluster, *machine) {
	return func(_ *Cluster, m *machine) { m.atBoot = append(m.atBoot, d) }
}

func (c *Cluster) isolatePods(m *machine) {
	m.atBoot, m.defects = append(m.atBoot, noForwarding), append(m.defects, noForwarding)
}

func (c *Cluster) breakStaticPodAtBoot(m *machine) {
	c.plant(m, func() { c.pods.put(newMirrorPod(m.node, extraStaticPod, "")) })
	m.atBoot = append(m.atBoot, staticPodCrashes)
}

func (c *Cluster) breakDaemons(m *machine) {
	m.bootBreaksDaemons, m.daemonsBroken = true, true
	for _, pod := range c.pods.find(onNode(m.node.Name)) {
		if ownerKind(pod) == "DaemonSet" && pod.Spec.PriorityClassName == nodeCritical {
			c.setRunning(pod, false)
		}
	}
}

// podNetworks gives all pods of a node one address.
type podNetworks struct{ addressOf, nodeAt map[string]string }

func (c *Cluster) podAddress(pod *corev1.Pod) string {
	n, node := &c.podNetworks, pod.Spec.NodeName
	if n.addressOf == nil {
		n.addressOf, n.nodeAt = map[string]string{}, map[string]string{}
	}
	if n.addressOf[node] == "" {
		address := fmt.Sprintf("10.%d.%d.2", 128+len(n.nodeAt)/256, len(n.nodeAt)%256)
		n.addressOf[node], n.nodeAt[address] = address, node
	}
	return n.addressOf[node]
}

// PodAnswers reports whether packets from another node reach a pod at that address.
func (c *Cluster) PodAnswers(address string) (answers bool) {
	c.do(func() {
		m := c.machines[c.podNetworks.nodeAt[address]]
		answers = m != nil && m.running && !m.has(noForwarding)
	})
	return answers
}
