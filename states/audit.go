package states

import (
	"context"
	"encoding/json"
	"time"

	"orchd/engine/state"
	"orchd/states/internal/backupstate"
	"orchd/states/internal/settings"
	"orchd/states/site"
)

// LastBackup returns the path of the cluster's newest backup, and when it was begun. The path is empty if there is none.
func LastBackup(s *site.Site) (path string, taken time.Time, err error) { return backupstate.Newest(s) }

// A StoredBackup is a file in the folder of backups.
type StoredBackup = backupstate.Stored

// Backups lists those of a cluster, newest first; or of every cluster, if its ID is empty.
func Backups(s *site.Site, cluster string) ([]StoredBackup, error) {
	return backupstate.List(s, cluster)
}

// DriftScript prints what DriftFinder.Find needs of every Node, for a caller that has a round trip to share.
func DriftScript(patches string) string { return settings.KubeletScript(patches) }

// A DriftFinder holds Nodes against the cluster's configuration, with the pillar over it. It is safe for concurrent use.
type DriftFinder struct{ configuration *settings.Configuration }

// NewDriftFinder takes the whole pillar. patches is a folder on the control planes, or empty.
func NewDriftFinder(ctx context.Context, s *site.Site, pillar json.RawMessage, patches string) (DriftFinder, error) {
	configuration, err := settings.Load(ctx, s, pillar, patches)
	return DriftFinder{configuration}, err
}

// Unpublished says in what kubeadm's ConfigMaps differ from the pillar.
func (d DriftFinder) Unpublished() []string { return d.configuration.Unpublished() }

// Find says how each component differs, and whether mending that would lose a hand edit. It contacts only a control plane.
func (d DriftFinder) Find(ctx context.Context, h *state.Host, printed string) (drift []string, edited bool, err error) {
	changes, err := d.configuration.ChangesAfter(ctx, h, printed)
	for _, change := range changes {
		drift, edited = append(drift, change.String()), edited || len(change.Edits) > 0
	}
	return drift, edited, err
}
