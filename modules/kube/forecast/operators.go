package forecast

import (
	"fmt"
	"strings"
)

const cnpgClusterLabel = "cnpg.io/cluster"

// rookBudget lets one OSD go. Rook then replaces it with budgets of zero, named after it, for
// all other failure domains, and keeps those until Ceph has recovered.
const rookBudget = "rook-ceph-osd"

// temporary reports whether an operator has closed the budget, and will open it again by itself.
func (b *budget) temporary() bool { return b.keeper() != "" }

func (b *budget) whyTemporary() string { return fmt.Sprintf(b.keeper(), b.name) }

// keeper is the format of the reason, which takes the budget's name. It is empty for most budgets.
func (b *budget) keeper() string {
	switch {
	case strings.HasPrefix(b.Name, rookBudget+"-"):
		return "Rook keeps budget %s until Ceph has recovered"
	case b.most() > 0:
		return ""
	case b.Name == "rook-ceph-mon-pdb":
		return "Rook keeps budget %s until a monitor has failed over"
	case strings.Contains(b.Name, "-es-default") && b.selectsBy("elasticsearch.k8s.elastic.co/cluster-name") && b.status.ExpectedPods > 1:
		return "ECK keeps budget %s until Elasticsearch is green, and for good if it has one master, data or ingest node"
	case strings.HasSuffix(b.Name, "-critical-op-pdb"):
		return "the Postgres operator keeps budget %s until a bootstrap or an upgrade is over"
	}
	return ""
}

// selectsBy also sees matchExpressions, which ECK uses where it has a budget for each role.
func (b *budget) selectsBy(key string) bool {
	requirements, _ := b.selector.Requirements()
	for _, requirement := range requirements {
		if requirement.Key() == key {
			return true
		}
	}
	return false
}

// yields reports whether the budget only holds the share until its Node is cordoned, so that waiting
// uncordoned would be in vain. Longhorn works so, and CloudNativePG if it has an instance to promote.
func (c Cluster) yields(s *share) bool {
	return s.byCordon || s.ofLonghorn() || s.yieldsOnlyIf() != "" || s.primaryOf != "" && c.Pods.replicas[s.pods[0].owner] > 1
}

// yieldsOnlyIf is for the budgets that an operator yields to a drain on a condition that orchd cannot see. It names that.
func (s *share) yieldsOnlyIf() string {
	switch labels := s.pods[0].labels; {
	case strings.HasPrefix(s.Name, "kubevirt-disruption-budget-") && isVirtualMachine(labels):
		return "leaves if KubeVirt can migrate its machine"
	case strings.HasPrefix(s.Name, "postgres-") && s.status.ExpectedPods == 1 && !s.temporary() &&
		(labels["spilo-role"] == "master" || labels["spilo-role"] == "primary"):
		return "leaves if the Postgres operator switches over at the cordon, as it does where its node_readiness_label is set and the Node lacks that"
	}
	return ""
}

func isVirtualMachine(labels map[string]string) bool { return labels["kubevirt.io"] == "virt-launcher" }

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
