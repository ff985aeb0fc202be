package site

import (
	"testing"

	"orchd/engine/state"
)

func TestNoNodeJoinsAHalfUpgradedCluster(t *testing.T) {
	roles := []string{state.RoleControlPlane}
	hosts := []*state.Host{{Name: "cp1", Roles: roles}, {Name: "cp2", Roles: roles}}
	for name, c := range map[string]struct {
		cp2     string
		uses    map[string][]*state.Host
		refused bool
	}{
		"upgraded":             {"v1.34.3", nil, false},
		"behind":               {"v1.33.4", nil, true},
		"behind and recreated": {"v1.33.4", map[string][]*state.Host{NodeRemovedKind: hosts[1:], JoinKind: hosts[1:]}, true},
		"behind and removed":   {"v1.33.4", map[string][]*state.Host{NodeRemovedKind: hosts[1:]}, false},
		"no version tag":       {"latest", nil, false},
	} {
		err := checkJoinVersion(&state.Run{Hosts: hosts, Uses: c.uses}, "v1.34.3", map[string][]string{"cp1": {"v1.34.3"}, "cp2": {c.cp2}})
		if (err != nil) != c.refused {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestAnEndpointMustOutliveTheHost(t *testing.T) {
	type resolved = map[string][]string
	cp1 := &state.Host{Name: "cp1", Address: "203.0.113.1"}
	for name, c := range map[string]struct {
		Endpoint
		refused bool
	}{
		"its name":            {Endpoint{name: "cp1"}, true},
		"its Node's address":  {Endpoint{name: "192.0.2.1"}, true},
		"a balancer":          {Endpoint{name: "192.0.2.9"}, false},
		"a name for it alone": {Endpoint{name: "api", resolved: resolved{"w1": {"192.0.2.1", "203.0.113.1"}}}, true},
		"a name for several":  {Endpoint{name: "api", resolved: resolved{"w1": {"192.0.2.1", "192.0.2.2"}}}, false},
		"its own hosts file":  {Endpoint{name: "api", resolved: resolved{"cp1": {"192.0.2.1"}, "cp2": {"192.0.2.2"}}}, false},
	} {
		c.internal = map[string]string{"cp1": "192.0.2.1"}
		if err := c.CheckOutlives(cp1); (err != nil) != c.refused {
			t.Errorf("%s: got %v", name, err)
		}
	}
}
