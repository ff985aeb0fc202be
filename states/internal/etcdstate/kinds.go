// Package etcdstate holds the etcd.* kinds and policies.
package etcdstate

import (
	"time"

	"orchd/states/internal/kit"
	"orchd/states/site"
)

// Kinds returns the kinds of this package. s may be nil as long as none of them is run.
func Kinds(s *site.Site) []kit.Kind {
	return []kit.Kind{
		etcdHealthyKind(s),
		etcdRedundantKind(s),
		etcdSnapshotKind(s),
		etcdDefragmentedKind(s),
		etcdDisarmedKind(s),
		etcdRemovableKind(s),
		etcdMemberRemovedKind(s),
	}
}

// Policies returns the admission policies of this package.
func Policies(s *site.Site) []kit.Policy {
	return []kit.Policy{
		etcdLeaderLastPolicy(s),
	}
}

// patience is how long a look rides out an election or a blip, where no argument says.
const patience = 30 * time.Second

const notMember = "not an etcd member"
