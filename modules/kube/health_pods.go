package kube

import (
	"fmt"
	"slices"
)

// A PodFault is a Resident that is missing or not ready.
type PodFault struct {
	Key string
	// Pod is nil if there is none.
	Pod *Resident

	text string
}

func (f *PodFault) Error() string { return f.text }

func (c *Client) checkNode(view nodeView, sets []daemonSet) Health {
	health, before := Health{Node: view.Node, Problem: view.checkReady()}, c.Baseline(view.Node, "")
	judge := func(key string, p *pod, problem error) {
		switch {
		case before.Excuses(key):
		case problem == nil:
			health.Working = append(health.Working, p.resident)
		case p == nil:
			health.Faults = append(health.Faults, &PodFault{key, nil, problem.Error()})
		default:
			health.Faults = append(health.Faults, &PodFault{key, p.resident, problem.Error()})
		}
	}
	for i := range view.pods {
		p := &view.pods[i]
		if p.resident != nil {
			health.Residents = append(health.Residents, p.resident)
		}
		if p.mirror {
			judge(p.resident.Key, p, c.checkPod(view.Node, p))
		}
	}
	for i := range sets {
		set := &sets[i]
		switch p, problem := c.checkDaemon(view, set); {
		case !set.critical && !before.hadReady(set.key(), p):
		case p != nil:
			judge(set.key(), p, problem)
		case set.wants(view.Node):
			c.daemons.doubt() // it may have been deleted
			judge(set.key(), nil, fmt.Errorf("the %s%s has no pod on %s", criticalIf(set.critical), set.key(), view.Name))
		}
	}
	if health.Problem == nil && len(health.Faults) > 0 {
		health.Problem = health.Faults[0]
	}
	return health
}

// hadReady is false for a pod of another revision: what a DaemonSet's own rollout breaks is not the Node's fault.
func (b *Baseline) hadReady(key string, p *pod) bool {
	if b == nil {
		return false
	}
	revision, found := b.Pods[key]
	return found && (p == nil || p.resident.Revision == revision)
}

// checkDaemon returns the best of the DaemonSet's pods, if there is any; while it rolls, a Node may have two.
func (c *Client) checkDaemon(view nodeView, set *daemonSet) (best *pod, problem error) {
	for i := range view.pods {
		if p := &view.pods[i]; set.owns(p) {
			if best, problem = p, c.checkPod(view.Node, p); problem == nil {
				break
			}
		}
	}
	return best, problem
}

func (c *Client) checkPod(node Node, p *pod) error {
	what := criticalIf(p.critical) + "pod"
	if p.mirror {
		what = "static pod"
	}
	switch {
	case p.resident != nil && p.resident.Ready:
	case p.resident != nil && p.resident.Trouble != "":
		return fmt.Errorf("the %s %s on %s is not ready: %s", what, p, node.Name, p.resident.Trouble)
	case !p.ready || p.terminating:
		return fmt.Errorf("the %s %s on %s is not ready", what, p, node.Name)
	}
	before := node.Hold
	if remembered, found := c.beforeReboot.Load(node.Name); found && before == nil {
		before, _ = remembered.(*Hold)
	}
	if before != nil && before.BootID != node.BootID && slices.Contains(before.Containers, p.containers) {
		return fmt.Errorf("the %s %s on %s has not started since the reboot", what, p, node.Name)
	}
	return nil
}

func criticalIf(critical bool) string {
	if critical {
		return "critical "
	}
	return ""
}

// residentContainers identifies the containers of the pods that stay through a drain.
func residentContainers(pods []pod) []string {
	var containers []string
	for i := range pods {
		if p := &pods[i]; p.containers != "" && p.resident != nil {
			containers = append(containers, p.containers)
		}
	}
	return containers
}
