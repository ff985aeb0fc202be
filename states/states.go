// Package states gathers the kinds of state and the admission policies that orchd has.
// Each family has a package below this one, with one kind a file: kube.drain is in kube_drain.go.
package states

import (
	"context"
	"slices"

	"orchd/engine/state"
	"orchd/states/internal/backupstate"
	"orchd/states/internal/configstate"
	"orchd/states/internal/etcdstate"
	"orchd/states/internal/gatestate"
	"orchd/states/internal/hoststate"
	"orchd/states/internal/kit"
	"orchd/states/internal/kubestate"
	"orchd/states/internal/memberstate"
	"orchd/states/internal/proof"
	"orchd/states/internal/recreatestate"
	"orchd/states/internal/rescuestate"
	"orchd/states/internal/soakstate"
	"orchd/states/internal/upgradestate"
	"orchd/states/site"
)

// Catalog returns them all, to work on s. With a nil s they can be compiled but not run.
func Catalog(s *site.Site) *state.Catalog {
	needs := kit.Needs{}
	catalog := kit.Register(s, needs, kinds(s, needs), policies(s))
	proof.Guard(s, catalog)
	kubestate.Guard(s, catalog)
	catalog.Shell = hoststate.Shell(s)
	return catalog
}

func kinds(s *site.Site, needs kit.Needs) []kit.Kind {
	return slices.Concat(hoststate.Kinds(s), kubestate.Kinds(s, needs), etcdstate.Kinds(s), memberstate.Kinds(s),
		upgradestate.Kinds(s), recreatestate.Kinds(s), gatestate.Kinds(s), soakstate.Kinds(s), configstate.Kinds(s), backupstate.Kinds(s), rescuestate.Kinds(s))
}

func policies(s *site.Site) []kit.Policy {
	return slices.Concat(kubestate.Policies(s), etcdstate.Policies(s), upgradestate.Policies(s), gatestate.Policies(s))
}

// DiscardReceipts removes what the scripts of a run left behind, once it can no longer be resumed.
func DiscardReceipts(ctx context.Context, s *site.Site, run *state.Run) error {
	return hoststate.DiscardReceipts(ctx, s, run)
}

// ReleaseHolds undoes an aborted run's cordons where the Node works. It says why each of the others was left.
func ReleaseHolds(ctx context.Context, s *site.Site, run *state.Run) (restored []string, left map[string]string, err error) {
	return kubestate.ReleaseHolds(ctx, s, run)
}

// SnapshotOf returns the path of the etcd snapshot that a run saved, or "" if there is none.
func SnapshotOf(s *site.Site, run string) string { return etcdstate.SnapshotOf(s, run) }
