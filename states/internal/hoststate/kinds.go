// Package hoststate holds the kinds of state that work on a machine rather than on the cluster.
package hoststate

import (
	"context"
	"net"
	"path/filepath"

	"orchd/engine/state"
	"orchd/modules/host"
	"orchd/modules/host/local"
	"orchd/states/internal/kit"
	"orchd/states/internal/proof"
	"orchd/states/internal/versionset"
	"orchd/states/site"
)

// Kinds returns the kinds of this package. s may be nil as long as none of them is run.
func Kinds(s *site.Site) []kit.Kind {
	m, c := siteMachines{s}, siteCluster{s}
	return []kit.Kind{
		assertKind(),
		cmdRunKind(m),
		cmdLocalKind(m),
		fileManagedKind(m),
		filesManagedKind(m),
		fileAbsentKind(m),
		pkgInstalledKind(m),
		pkgUpgradedKind(m),
		pkgStagedKind(m),
		pkgInstallableKind(m),
		serviceRunningKind(m),
		serviceStoppedKind(m),
		serviceExistsKind(m),
		serviceRestartedKind(m),
		httpWaitKind(m),
		sshReadyKind(m),
		hostDownloadedKind(m),
		hostRebootableKind(m),
		hostRebootKind(m, c),
		hostPoweroffKind(m, c),
		undoPossibleKind(s),
		undoRestoreKind(s),
		undoRebootDueKind(s),
		undoRecordKind(s),
		undoNotRepeatedKind(s),
	}
}

// A connection is the part of *ssh.Host that the kinds use.
type connection interface {
	host.Runner
	BootID(ctx context.Context) (string, error)
	CheckLogin(ctx context.Context) error
	Dial(ctx context.Context, address string) (net.Conn, error)
	DialSparingly()
	DisconnectIfSilent(ctx context.Context)
	DiscardReceipts(ctx context.Context, prefix string) error
}

// machines leads to the hosts and to the admin node.
type machines interface {
	connect(h *state.Host) connection
	admin() local.Shell
	versions(run *state.Run) *versionset.Set
	runtimeSocket(ctx context.Context, h *state.Host) (string, error)
}

type siteMachines struct{ site *site.Site }

func (m siteMachines) connect(h *state.Host) connection { return m.site.SSH(h) }

func (m siteMachines) admin() local.Shell {
	return local.Shell{Receipts: m.site.ReceiptDir(), Fence: m.site}
}

type versionsOfRun string

func (m siteMachines) versions(run *state.Run) *versionset.Set {
	set, _ := m.site.Shared.LoadOrStore(versionsOfRun(run.ID), versionset.Open(filepath.Join(m.site.StateDir(), "runs", run.ID, "packages"), run.Hosts))
	return set.(*versionset.Set)
}

func (m siteMachines) runtimeSocket(ctx context.Context, h *state.Host) (string, error) {
	return proof.For(m.site).RuntimeSocket(ctx, h)
}
