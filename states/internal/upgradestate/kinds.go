// Package upgradestate holds the kubeadm.* kinds that move a cluster to another version of Kubernetes.
package upgradestate

import (
	"orchd/states/internal/kit"
	"orchd/states/site"
)

// Kinds returns the kinds of this package. s may be nil as long as none of them is run.
func Kinds(s *site.Site) []kit.Kind {
	w := liveSite{s}
	return []kit.Kind{
		kubeadmUpgradableKind(w),
		kubeadmFitKind(s),
		kubeadmEtcdPreparedKind(s),
		kubeadmOfferedKind(w),
		kubeadmUneditedKind(w),
		kubeadmInstalledKind(w),
		kubeadmUpgradeControlPlaneKind(w),
		kubeadmUpgradeNodeKind(w),
		kubeadmUpgradeKubeletKind(w),
	}
}

// Policies returns the admission policies of this package.
func Policies(s *site.Site) []kit.Policy {
	w := liveSite{s}
	return []kit.Policy{
		kubeadmAPIServersFirstPolicy(w),
		kubeadmSkewAllowsPolicy(w),
	}
}
