package forecast

const cnpgClusterLabel = "cnpg.io/cluster"

// yields reports whether the budget only holds the share until its Node is cordoned, so that waiting
// uncordoned would be in vain. Longhorn works so, and CloudNativePG if it has an instance to promote.
func (c Cluster) yields(s *share) bool {
	return s.byCordon || s.ofLonghorn() || s.primaryOf != "" && c.Pods.replicas[s.pods[0].owner] > 1
}

func (s *share) ofLonghorn() bool {
	return s.pods[0].labels["longhorn.io/component"] == "instance-manager"
}

func primaryOf(p *pod, b *budget) string {
	if cluster := p.labels[cnpgClusterLabel]; b.Name == cluster+"-primary" {
		return cluster
	}
	return ""
}

// afterSwitchover returns the replicas' budget, on which a CloudNativePG primary draws once it is demoted, or nil.
func (c Cluster) afterSwitchover(s *share) *budget {
	if s.primaryOf == "" {
		return nil
	}
	return c.Budgets.byName[name{Namespace: s.Namespace, Name: s.primaryOf}]
}
