package kubesim

import (
	"fmt"
	"slices"
	"strings"
)

// A FaultDoc describes one kind of fault.
type FaultDoc struct {
	// Name is the fault's kind, and Usage is how it is written, such as bare-pod[=NODE].
	Name, Usage, Doc string
}

const forbidFault = "forbid"

var nodeFaults = []struct {
	name, doc string
	inject    func(*Cluster, *machine)
}{
	{"stuck-budget", "a pod whose budget can never allow an eviction", (*Cluster).stuckBudget},
	{"exhausted-budget", "a pod whose budget allows no eviction while another of its pods is unready", (*Cluster).exhaustedBudget},
	{"bare-pod", "a pod without a controller", (*Cluster).barePod},
	{"emptydir-pod", "a pod with an emptyDir", (*Cluster).emptyDirPod},
	{"slow-pod", "a pod that needs " + slowStop.String() + " to stop", (*Cluster).slowPod},
	{"tolerant-pod", "a pod that comes straight back onto the cordoned node", (*Cluster).tolerantPod},
	{"attached-volume", "a volume that detaches " + detachDelay.String() + " after its pod has gone", (*Cluster).attachedVolume},
	{"local-volume", "a claimed volume on the node's own disk", (*Cluster).localVolume},
	{"operator-cordon", "the operator has cordoned the node", (*Cluster).operatorCordon},
	{"uncordon-after-drain", "someone uncordons the node once it has been seen drained", (*Cluster).uncordonAfterDrain},
	{"pod-lands-after-drain", "a pod lands on the node once it has been seen drained", (*Cluster).podLandsAfterDrain},
	{"not-ready", "the kubelet has long been silent, and its pods are stuck Terminating", (*Cluster).notReady},
	{"daemonset-broken-after-reboot", "the node's critical DaemonSet pod is never ready after a boot", (*Cluster).breakDaemonsAtBoot},
	{"daemonset-broken", "the node's critical DaemonSet pod has never been ready", (*Cluster).breakDaemons},
	{"static-pod-broken-after-reboot", "an extra static pod is never ready after a boot", (*Cluster).breakStaticPodAtBoot},
	{"cni-broken-after-reboot", "no new pod starts on the node after a boot", afterBoot(noNetworkPlugin)},
	{"pods-unreachable-after-reboot", "other nodes cannot reach the node's pods after a boot", afterBoot(noForwarding)},
	{"pods-unreachable", "other nodes have never reached the node's pods", (*Cluster).isolatePods},
}

// FaultHelp lists the faults that Inject knows.
func FaultHelp() []FaultDoc {
	var docs []FaultDoc
	for _, fault := range nodeFaults {
		docs = append(docs, FaultDoc{fault.name, fault.name + "[=NODE]", fault.doc})
	}
	return append(docs, FaultDoc{forbidFault, forbidFault + "=VERB:RESOURCE", "the API refuses a call, such as create:pods/eviction"})
}

// Inject adds a fault, written KIND[=NODE]. Without a node it hits the first worker, or else the first node.
func (c *Cluster) Inject(fault string) (err error) {
	kind, argument, _ := strings.Cut(fault, "=")
	c.do(func() { err = c.inject(kind, argument) })
	if err != nil {
		return fmt.Errorf("fault %q: %w", fault, err)
	}
	return nil
}

func (c *Cluster) inject(kind, argument string) error {
	if kind == forbidFault {
		return c.forbid(argument)
	}
	var known []string
	for _, fault := range nodeFaults {
		if fault.name != kind {
			known = append(known, fault.name)
			continue
		}
		m, err := c.victim(argument)
		if err != nil {
			return err
		}
		fault.inject(c, m)
		return nil
	}
	return fmt.Errorf("no such kind; there are %s and %s", strings.Join(known, ", "), forbidFault)
}

func (c *Cluster) victim(name string) (*machine, error) {
	if name == "" {
		worker := slices.IndexFunc(c.opts.Nodes, func(spec NodeSpec) bool { return !spec.ControlPlane })
		name = c.opts.Nodes[max(worker, 0)].Name
	}
	if c.machines[name] == nil {
		return nil, fmt.Errorf("there is no node %q", name)
	}
	return c.machines[name], nil
}

func (c *Cluster) setCordon(m *machine, cordoned bool) {
	next := *m.node
	next.Spec.Unschedulable = cordoned
	c.nodes.put(&next)
}

func (c *Cluster) operatorCordon(m *machine) {
	c.setCordon(m, true)
	m.operatorCordon = true
}

func (c *Cluster) uncordonAfterDrain(m *machine) {
	m.afterDrain = append(m.afterDrain, func() {
		m.operatorCordon = false
		c.setCordon(m, false)
	})
}

func (c *Cluster) podLandsAfterDrain(m *machine) {
	m.afterDrain = append(m.afterDrain, func() { c.plantDeployment(m, c.faultDeployment("latecomer", m)) })
}

// podsListed springs the faults that wait for a drain. They strike just after the list that shows
// the node drained, so the drain itself succeeds and only a second look can tell.
func (c *Cluster) podsListed(node string) {
	m := c.machines[node]
	if m == nil || len(m.afterDrain) == 0 {
		return
	}
	if !m.node.Spec.Unschedulable || len(c.evictable(m)) > 0 || len(m.node.Status.VolumesAttached) > 0 {
		return
	}
	for _, strike := range m.afterDrain {
		c.after(0, strike)
	}
	m.afterDrain = nil
}

// notReady is excused in the report: the pods that it takes down are nobody's violation.
func (c *Cluster) notReady(m *machine) {
	c.record.excused = true
	c.plant(nil, func() {
		c.silence(m)
		c.markUnreachable(m)
		c.abandonPods(m)
	})
	c.record.excused = false
}

func (c *Cluster) breakDaemonsAtBoot(m *machine) { m.bootBreaksDaemons = true }
