package rescuestate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"slices"

	"orchd/engine/state"
	"orchd/modules/host"
	"orchd/modules/kube"
	"orchd/modules/kubeadm/layout"
	"orchd/states/internal/triage"
)

// connect reaches an API server through its own host and with that host's admin.conf, since the operator's
// kubeconfig and the way from the admin node may be what is broken. The caller closes the client.
func (s step) connect(ctx context.Context, call *state.Call) (_ *kube.Client, failures error) {
	hosts := sound(call)
	if call.Host.HasRole(state.RoleControlPlane) {
		hosts = slices.Insert(hosts, 0, call.Host)
	}
	for _, h := range hosts {
		client, err := s.connectThrough(ctx, h)
		if err == nil {
			return client, nil
		}
		failures = errors.Join(failures, fmt.Errorf("through %s: %w", h.Name, err))
	}
	return nil, errors.Join(errors.New("no API server can be reached"), failures)
}

func (s step) connectThrough(ctx context.Context, h *state.Host) (*kube.Client, error) {
	server, _, err := triage.ReadPod(ctx, s.site.SSH(h), layout.APIServer)
	if err != nil {
		return nil, err
	}
	files, err := host.ReadFiles(ctx, s.site.SSH(h), layout.AdminKubeconfig)
	if err != nil {
		return nil, err
	}
	address := net.JoinHostPort(cmp.Or(server.Flags["advertise-address"], h.Address), cmp.Or(server.Flags["secure-port"], layout.APIServerPort))
	return kube.ConnectThrough(files[0], "https://"+address, kube.Dialer(s.site.DialFrom(h)))
}

func nodeOf(h *state.Host) string { return cmp.Or(h.Facts[triage.NodeFact], h.Name) }
