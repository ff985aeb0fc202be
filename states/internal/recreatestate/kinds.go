// Package recreatestate holds the kinds of state around the rebuilding of a Node's machine.
package recreatestate

import (
	"orchd/states/internal/kit"
	"orchd/states/site"
)

// Kinds returns the kinds of this package. s may be nil as long as none of them is run.
func Kinds(s *site.Site) []kit.Kind {
	return []kit.Kind{
		recreatePossibleKind(s),
		recreateUneditedKind(s),
		recreateBeginKind(s),
		recreateRebuiltKind(s),
	}
}
