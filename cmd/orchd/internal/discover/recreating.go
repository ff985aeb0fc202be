package discover

import (
	"cmp"
	"slices"

	"orchd/engine/state"
	"orchd/modules/kube"
)

// noteRecreations marks the hosts that are half recreated. Those without a Node come from the ledger,
// with the role and the labels that they had, and so stay in their groups.
func noteRecreations(ledger kube.Ledger, findings []*finding) ([]*finding, error) {
	returning, err := ledger.Returning()
	for _, departure := range returning {
		name := departure.Profile.Name
		if !taken(findings, name, departure.Address) {
			findings = append(findings, &finding{host: &state.Host{Name: name}})
		}
		i := slices.IndexFunc(findings, func(f *finding) bool { return f.host.Name == name })
		if i < 0 || findings[i].node != nil && findings[i].node.Quarantined {
			continue
		}
		f, labels := findings[i], departure.Profile.Labels
		f.returnsAs, f.host.Recreating = departure.Role, true
		f.host.Address, f.host.Labels = cmp.Or(f.host.Address, departure.Address), overlay(labels, f.host.Labels)
		f.host.Zone = cmp.Or(f.host.Zone, labels["topology.kubernetes.io/zone"])
	}
	return findings, err
}

func halfRecreated(f *finding) (reason, unknown string) {
	if !f.host.Recreating {
		return "", ""
	}
	return "half recreated; `orchd run recreate` finishes that", ""
}
