// Package kubestate holds the kube.* kinds and policies.
package kubestate

import (
	"orchd/states/internal/comeback"
	"orchd/states/internal/kit"
	"orchd/states/site"
)

// Kinds returns the kinds of this package. s may be nil as long as none of them is run.
// The caller fills needs, with those of every family, before one is.
func Kinds(s *site.Site, needs kit.Needs) []kit.Kind { return kinds(liveSite{s}, needs) }

func kinds(w world, needs kit.Needs) []kit.Kind {
	ledger := &comeback.Ledger{}
	return []kit.Kind{
		kubeCordonKind(w),
		kubeDrainKind(w, ledger),
		kubeDrainBrokenKind(w, ledger),
		kubeDrainableKind(w),
		kubeUncordonKind(w),
		kubeMaintenanceKind(w),
		kubeWorkloadsRunningKind(w, ledger),
		kubeReadyKind(w),
		kubeValidateKind(w),
		kubeRecordDirtyKind(w),
		kubeRecordUpdateKind(w),
		kubeMigrationKind(w),
		kubeHealthzKind(w),
		kubePermittedKind(w, needs),
		kubeNoneStrandedKind(w),
	}
}

// Policies returns the admission policies of this package.
func Policies(s *site.Site) []kit.Policy {
	w := liveSite{s}
	return []kit.Policy{
		kubeControlPlanesUpdatedPolicy(),
		kubeMigratedPolicy(),
		kubeUndisturbedPolicy(w),
		kubeBudgetsAllowPolicy(w),
	}
}
