package discover

import (
	"context"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"orchd/engine/state"
	"orchd/modules/kube"
)

// noteDepartures marks the hosts that orchd has removed, and adds those of recall that only the cluster's ledger still knows.
func noteDepartures(ctx context.Context, client *kube.Client, findings []*finding, recall []string) ([]*finding, error) {
	ledger, err := client.Ledger(ctx)
	if apierrors.IsForbidden(err) {
		return findings, nil // kube.permitted refuses a run that would join or remove a host
	}
	if err != nil {
		return nil, err
	}
	if findings, err = noteRecreations(ledger, findings); err != nil {
		return nil, err
	}
	for _, name := range recall {
		departure, err := ledger.Departure(name)
		if err != nil {
			return nil, err
		}
		if departure != nil && !taken(findings, name, departure.Address) {
			findings = append(findings, &finding{host: &state.Host{Name: name, Address: departure.Address}})
		}
	}
	for _, f := range findings {
		if f.node != nil && !slices.Contains(recall, f.host.Name) {
			continue
		}
		departure, err := ledger.Departure(f.host.Name)
		if err != nil {
			return nil, err
		}
		if departure.Covers(f.node) {
			f.host.RemovedAs, f.host.ReplacedBy, f.host.ReplacementDue = departure.Role, departure.ReplacedBy, departure.ReplacementDue
		}
	}
	return findings, nil
}

// taken also asks for the address: a removed host must not be mistaken for the one that has it now.
func taken(findings []*finding, name, address string) bool {
	return slices.ContainsFunc(findings, func(f *finding) bool {
		return f.host.Name == name || address != "" && (f.host.Address == address || f.node != nil && f.node.Address == address)
	})
}
