package forecast

import "fmt"

// Longhorn's budgets guard only a volume's last healthy replica. A Node's replicas stop with its instance manager,
// which comes back only after the uncordon, and must then be rebuilt. So its Nodes go one at a time.

// isLonghorn also knows the manager's pod, which unlike the instance manager is there while a Node is drained.
func isLonghorn(p *pod) bool {
	return p.labels["longhorn.io/component"] == "instance-manager" || p.stays && p.labels["app"] == "longhorn-manager"
}

// RunsLonghorn reports whether the Node may hold replicas of Longhorn's volumes.
func (c Cluster) RunsLonghorn(node string) bool { return c.Pods.on(node).longhorn }

func (r *round) longhornObjection(node string) string {
	switch {
	case !r.RunsLonghorn(node):
		return ""
	case r.longhornOut != "":
		return fmt.Sprintf("Longhorn's Nodes go one at a time, and %s is in flight", r.longhornOut)
	}
	return r.Rebuilding
}
