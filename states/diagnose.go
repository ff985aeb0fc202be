package states

import (
	"context"
	"slices"

	"orchd/engine/state"
	"orchd/states/internal/triage"
	"orchd/states/site"
)

type (
	// A Question says where a diagnosis begins, and what is wanted of it.
	Question = triage.Question
	// A Diagnosis says what is wrong with a cluster, and which route mends it.
	Diagnosis = triage.Diagnosis
)

// Diagnose looks at the hosts over SSH alone, and changes none. It fails only if ctx ends.
func Diagnose(ctx context.Context, s *site.Site, question Question) (*Diagnosis, error) {
	return triage.Diagnose(ctx, s, question)
}

// IsReplaced reports whether the route of a diagnosis gives up the host's etcd member.
func IsReplaced(h *state.Host) bool {
	return slices.Contains(h.Remedies, triage.Replace) || slices.Contains(h.Remedies, triage.Retire)
}
