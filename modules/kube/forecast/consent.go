package forecast

import "fmt"

// EvictableAnnotation set to "true" lets a pod be evicted despite an emptyDir or no controller.
const EvictableAnnotation = "orchd.io/evictable"

// Consent says which pods may be evicted although something is lost with them.
type Consent struct {
	EmptyDir, Unmanaged bool
}

// Losses says what would be lost with a pod against this consent. Each ends a sentence about the pod with the remedy.
func (c Consent) Losses(managed bool, emptyDir string) (losses []string) {
	const remedy = "%s: allow that with %s=true, or annotate the pod " + EvictableAnnotation + "=true"
	if !managed && !c.Unmanaged {
		losses = append(losses, fmt.Sprintf(remedy, "has no controller, so nothing would bring it back", "delete_unmanaged"))
	}
	if emptyDir != "" && !c.EmptyDir {
		losses = append(losses, fmt.Sprintf(remedy, fmt.Sprintf("would lose the data in its emptyDir %q", emptyDir), "delete_emptydir"))
	}
	return losses
}

func (c Consent) lossesOf(p *pod) []string {
	if p.consents {
		return nil
	}
	return c.Losses(p.owner.kind != "", p.emptyDir)
}
