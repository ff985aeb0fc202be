package kube

import (
	"testing"

	"orchd/modules/kubeadm/layout"
)

func TestADepartureOutweighsOnlyABareNode(t *testing.T) {
	removed := &Departure{Profile: &Profile{Labels: map[string]string{layout.ControlPlaneLabel: "", "pool": "gold"}}}
	bare := &Node{Labels: map[string]string{"kubernetes.io/hostname": "cp1", "pool": "gold"}}
	setUp := &Node{Labels: map[string]string{"team": "db"}}
	for name, c := range map[string]struct {
		departure *Departure
		node      *Node
		want      bool
	}{
		"never removed":        {nil, nil, false},
		"gone":                 {&Departure{}, nil, true},
		"registered again":     {removed, bare, true},
		"joined again by hand": {removed, setUp, false},
		"was no Node":          {&Departure{}, bare, false},
		"being recreated":      {&Departure{Returns: true}, setUp, true},
	} {
		if got := c.departure.Covers(c.node); got != c.want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}
