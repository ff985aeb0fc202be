package discover

import (
	"fmt"
	"strings"
	"testing"

	"orchd/engine/state"
	"orchd/modules/kubeadm/upgrade"
)

func TestRoutes(t *testing.T) {
	offered := &catalog{host: "cp1", read: func(uint) ([]string, error) {
		return strings.Fields("1.30.3 1.31.4 1.32.10 1.32.3 1.33.4 1.34.1 1.34.3"), nil
	}}
	// The versions are those of two control planes, of kubeadm's configuration and of all kubelets.
	for _, c := range []struct{ versions, wanted, want string }{
		{"1.33.4 1.33.4 1.33.4 1.33.4", "1.34", "[1.34.3] cp1 [] worker [] drained []"},
		{"1.33.4 1.33.4 1.33.4 1.33.4", "v1.34.1", "[1.34.1] cp1 [] worker [] drained []"},
		{"1.31.4 1.31.4 1.31.4 1.31.4", "1.34.3", "[1.32.10 1.33.4 1.34.3] cp1 [1.32.10 1.33.4] worker [1.32.10 1.33.4] drained []"},
		{"1.30.3 1.30.3 1.30.3 1.30.3", "1.34", "[1.31.4 1.32.10 1.33.4 1.34.3] cp1 [1.31.4 1.32.10 1.33.4] worker [1.31.4 1.32.10 1.33.4] drained [1.33.4]"},
		{"1.33.4 1.32.3 1.33.4 1.31.4", "1.34", "[1.33.4 1.34.3] cp1 [] worker [1.33.4] drained []"},
		{"1.33.4 1.33.4 1.33.4 1.31.4", "1.34", "[1.33.4 1.34.3] cp1 [] worker [1.33.4] drained []"},
		{"1.33.4 1.33.4 1.32.3 1.33.4", "1.34", "[1.33.4 1.34.3] cp1 [1.33.4] worker [] drained []"},
		{"1.33.4 1.33.4 1.33.4 1.30.3", "1.34", "[1.33.4 1.34.3] cp1 [] worker [1.33.4] drained [1.33.4]"},
		{"1.34.3 1.34.3 1.34.3 1.31.4", "1.34", "[1.34.3] cp1 [] worker [] drained []"},
		{"1.33.4 1.33.4 1.33.4 1.33.4", "1.29", "1.29 is a downgrade"},
		{"1.28.0 1.28.0 1.28.0 1.28.0", "1.34", "offer no release of 1.29"},
		{"1.34.3 1.34.3 1.34.3 1.34.3", "1.35", "offer no release of 1.35"},
	} {
		v := strings.Fields(c.versions)
		hosts := []*state.Host{{Node: true, Facts: map[string]string{"kubelet_version": v[3]}}}
		for _, version := range v[:2] {
			hosts = append(hosts, &state.Host{Node: true, Roles: []string{state.RoleControlPlane}, Facts: map[string]string{"kubelet_version": v[3], "control_plane_version": version}})
		}
		err := offered.noteRoute(hosts, c.wanted, true, upgrade.Oldest(v[2]))
		if got := fmt.Sprintln(hosts[0].Route, "cp1", hosts[1].Hops, "worker", hosts[0].Hops, "drained", hosts[0].KubeletHops, err); !strings.Contains(got, c.want) {
			t.Errorf("from %s to %s: got %s", c.versions, c.wanted, got)
		}
	}
}
