package discover

import (
	"context"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"orchd/engine/state"
	"orchd/modules/kube"
)

// noteDepartures marks the hosts that orchd has removed, and adds those of recall that only the cluster's ledger still knows.
func noteDepartures(ctx context.Context, client *kube.Client, findings []*finding, options Options) ([]*finding, error) {
	recall := options.Recall
	ledger, err := client.Ledger(ctx)
	if apierrors.IsForbidden(err) {
		return findings, nil // kube.permitted refuses a run that would join or remove a host
	}
	if err != nil {
		return nil, err
	}
	if findings, err = noteRecreations(ledger, findings); err != nil && options.Warn != nil {
		options.Warn(fmt.Sprintf("passed over, so orchd does not know that it removed the host: %v", err))
	}
	for _, name := range recall {
		departure, _ := ledger.Departure(name) // A damaged entry has had its warning.
		if departure != nil && !taken(findings, name, departure.Address) {
			findings = append(findings, &finding{host: &state.Host{Name: name, Address: departure.Address}})
		}
	}
	for _, f := range findings {
		if f.node != nil && !slices.Contains(recall, f.host.Name) {
			continue
		}
		departure, _ := ledger.Departure(f.host.Name)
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
