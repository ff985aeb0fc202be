package kubestate

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"orchd/engine/state"
	"orchd/modules/kube"
	"orchd/states/site"
)

// ReleaseHolds puts back the Nodes of an aborted run that pass validation and run none of its scripts.
// It rests on the cluster and the hosts alone, since the journal may be damaged.
func ReleaseHolds(ctx context.Context, s *site.Site, run *state.Run) (restored []string, left map[string]string, err error) {
	client, err := s.Kube()
	if err != nil {
		return nil, nil, err
	}
	check := &validation{world: liveSite{s}, client: client}
	return client.ReleaseHolds(ctx, run.ID, func(node kube.Node) error {
		h := &state.Host{Name: node.Name, Address: node.Address, Node: true}
		if i := slices.IndexFunc(run.Hosts, func(h *state.Host) bool { return h.Name == node.Name }); i >= 0 {
			h = run.Hosts[i]
		}
		if err := check.checkHost(ctx, h, kube.Health{Node: node}); err != nil || h.LoginError != "" {
			return err
		}
		switch receipt, err := s.SSH(h).Running(ctx, run.ID); {
		case err != nil:
			return fmt.Errorf("it cannot be asked for running scripts: %w", err)
		case receipt != "":
			return errors.New("one of the run's scripts is still running on it")
		}
		return nil
	})
}
