package kubestate

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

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
	call := &state.Call{Run: run, Reporter: quiet{}}
	return client.ReleaseHolds(ctx, run.ID, func(node kube.Node) error {
		h := &state.Host{Name: node.Name, Address: node.Address, Node: true}
		if i := slices.IndexFunc(run.Hosts, func(h *state.Host) bool { return h.Name == node.Name }); i >= 0 {
			h = run.Hosts[i]
		}
		if h.LoginError == "" {
			switch receipt, err := s.SSH(h).Running(ctx, run.ID); {
			case err != nil:
				return fmt.Errorf("it cannot be asked for running scripts: %w", err)
			case receipt != "":
				return errors.New("one of the run's scripts is still running on it")
			}
		}
		_, err := proveLeft(ctx, liveSite{s}, client, call, []*state.Host{h}, abortPatience)
		return err
	})
}

// abortPatience lets a kubelet that has only just started show that it stays up.
const abortPatience = 5 * time.Second

// quiet drops the warnings, which the run has given already.
type quiet struct{}

func (quiet) Waiting(string, ...any) {}
func (quiet) Warn(string, ...any)    {}
