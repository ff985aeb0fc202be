package discover

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/version"

	"orchd/engine/state"
	"orchd/modules/host"
	"orchd/modules/kubeadm/upgrade"
	"orchd/states/site"
)

// A catalog is the releases that one control plane's package sources offer.
type catalog struct {
	// read returns those that it finds while it looks for the minor version.
	read func(minor uint) ([]string, error)
	host string
}

func newCatalog(ctx context.Context, s *site.Site, hosts []*state.Host) *catalog {
	i := slices.IndexFunc(hosts, func(h *state.Host) bool { return isControlPlane(h) && h.Up && h.LoginError == "" })
	if i < 0 {
		return &catalog{read: func(uint) ([]string, error) {
			return nil, errors.New("no control plane can be asked; see `orchd doctor`")
		}}
	}
	return &catalog{host: hosts[i].Name, read: func(minor uint) ([]string, error) {
		return host.KubeRelease{Version: fmt.Sprintf("1.%d.0", minor), Names: []string{"kubeadm", "kubelet"}}.Offers(ctx, s.SSH(hosts[i]))
	}}
}

func isControlPlane(h *state.Host) bool { return h.Node && h.HasRole(state.RoleControlPlane) }

// newest returns the last patch release of a minor version.
func (c *catalog) newest(minor uint) (newest *upgrade.Version, err error) {
	offers, err := c.read(minor)
	for _, offer := range offers {
		if v := upgrade.Oldest(offer); v.Minor() == minor && (newest == nil || newest.LessThan(v)) {
			newest = v
		}
	}
	switch {
	case err != nil:
		return nil, fmt.Errorf("looking for the newest release of 1.%d: %w", minor, err)
	case newest == nil:
		return nil, fmt.Errorf("the package sources on %s offer no release of 1.%d; add a source that has one", c.host, minor)
	}
	return newest, nil
}

// ControlPlaneVersions returns the oldest and the newest, or nil if one cannot be told.
func ControlPlaneVersions(hosts []*state.Host) (oldest, newest *upgrade.Version) {
	for _, h := range hosts {
		if !isControlPlane(h) {
			continue
		}
		v := upgrade.Oldest(h.Facts["control_plane_version"])
		if v == nil {
			return nil, nil
		}
		if oldest == nil || v.LessThan(oldest) {
			oldest = v
		}
		if newest == nil || newest.LessThan(v) {
			newest = v
		}
	}
	return oldest, newest
}

// Offers returns the newest release of each minor version from the control planes' on, as far as the sources have them.
// end is why there is no further one.
func Offers(ctx context.Context, s *site.Site, hosts []*state.Host, from *upgrade.Version) (versions []string, end error) {
	offered := newCatalog(ctx, s, hosts)
	for minor := from.Minor(); ; minor++ {
		v, err := offered.newest(minor)
		if err != nil && minor > from.Minor() {
			return versions, err
		}
		if err == nil && !v.LessThan(from) {
			versions = append(versions, v.String())
		}
	}
}

// NoteRoute gives the hosts their route to a release, or to the newest of a minor version.
func NoteRoute(ctx context.Context, s *site.Site, hosts []*state.Host, wanted string, chain bool) error {
	client, err := s.Kube()
	if err != nil {
		return err
	}
	var config upgrade.Config
	if chain {
		text, err := client.PublishedConfiguration(ctx)
		if err != nil {
			return err
		}
		if config, err = upgrade.ParseConfig(text); err != nil {
			return err
		}
	}
	return newCatalog(ctx, s, hosts).noteRoute(hosts, wanted, chain, upgrade.Oldest(config.KubernetesVersion))
}

// noteRoute leaves it to the pre-checks to refuse a route. configured is the version in kubeadm's configuration.
func (c *catalog) noteRoute(hosts []*state.Host, wanted string, chain bool, configured *upgrade.Version) error {
	target, err := version.ParseGeneric(wanted)
	oldest, newest := ControlPlaneVersions(hosts)
	if err == nil && strings.Count(wanted, ".") == 1 {
		if newest != nil && target.Minor() < newest.Minor() {
			return fmt.Errorf("%s is a downgrade: a control plane is at %s", wanted, newest)
		}
		target, err = c.newest(target.Minor())
	}
	if err != nil {
		return err
	}
	var route []*upgrade.Version
	if chain && oldest != nil && oldest.Minor() < target.Minor() {
		// An earlier run may have stopped between the control planes' part of a hop and the rest of it.
		lags := func(v *upgrade.Version) bool { return v != nil && v.Minor() < oldest.Minor() }
		if oldest.EqualTo(newest) && (lags(configured) || slices.ContainsFunc(hosts, func(h *state.Host) bool { return lags(kubeletOf(h)) })) {
			route = append(route, oldest)
		}
		for minor := oldest.Minor() + 1; minor < target.Minor(); minor++ {
			hop, err := c.newest(minor)
			if err != nil {
				return err
			}
			route = append(route, hop)
		}
	}
	route = append(route, target)
	for _, h := range hosts {
		noteHops(h, route, configured)
	}
	return nil
}

func kubeletOf(h *state.Host) *upgrade.Version { return upgrade.Oldest(h.Facts["kubelet_version"]) }

// noteHops has a kubelet take a hop only if the next would leave it too far behind.
func noteHops(h *state.Host, route []*upgrade.Version, configured *upgrade.Version) {
	kubelet, plane := kubeletOf(h), upgrade.Oldest(h.Facts["control_plane_version"])
	for i, hop := range route {
		if h.Route = append(h.Route, hop.String()); i == len(route)-1 || kubelet == nil {
			continue
		}
		due := kubelet.Minor() < hop.Minor()
		if isControlPlane(h) {
			due = !upgrade.Reached(plane, hop) || !upgrade.Reached(configured, hop)
		}
		if due {
			h.Hops = append(h.Hops, hop.String())
		}
		if route[i+1].Minor() > kubelet.Minor()+upgrade.KubeletSkew {
			h.KubeletHops, kubelet = append(h.KubeletHops, hop.String()), hop
		}
	}
}
