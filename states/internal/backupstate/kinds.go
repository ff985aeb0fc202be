// Package backupstate holds the backup.* kinds, and the format of a backup.
package backupstate

import (
	"orchd/states/internal/kit"
	"orchd/states/site"
)

// Kinds returns the kinds of this package. s may be nil as long as none of them is run.
func Kinds(s *site.Site) []kit.Kind {
	return []kit.Kind{backupSavedKind(s), backupCopiedKind(s), backupVerifiedKind(s)}
}
