package expr

import (
	"fmt"
	"testing"

	"orchd/engine/state"
)

func TestLimitsLeaveRoomForFiveThousandHosts(t *testing.T) {
	var world World
	for i := range 5000 {
		world.Hosts = append(world.Hosts, &state.Host{Name: fmt.Sprint("worker-", i)})
	}
	for _, source := range []string{
		"hosts.map(h, string(h.name)).sort()",
		"hosts.sortBy(h, h.name).map(h, h.name)",
		"hosts.map(h, h.zone).distinct().map(z, lists.range(5000))[0]",
		"hosts.filter(h, h.name.matches('^worker-[0-9]+$')).map(h, h.name)",
		"[hosts.map(h, h.zone)].map(zones, hosts.filter(h, h.zone in zones))[0].map(h, h.name)",
	} {
		if node, faults := evaluate(t, source, world); faults != nil || len(node.Items) != 5000 {
			t.Errorf("%s gave %d items, %v", source, len(node.Items), faults)
		}
	}
}
