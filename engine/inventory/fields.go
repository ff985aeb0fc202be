package inventory

import "orchd/engine/document"

// GroupFields lists the keys of a group in the pillar, for schemas.
func GroupFields() []document.Field { return document.Fields(groupSection{}) }
