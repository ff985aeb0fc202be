package server

import "testing"

func TestARemedyLeadsToItsForm(t *testing.T) {
	for remedy, want := range map[string]string{
		"orchd run upgrade version=1.34.3":                                       "/new/upgrade?p.version=1.34.3",
		"bring it back, or give it up: orchd remove worker2 --force":             "/new/force-removal?p.target=worker2",
		"orchd resume 20270101-020000-k3up, or orchd abort 20270101-020000-k3up": "/runs/20270101-020000-k3up",
		"orchd resume; or keep it: orchd run update --limit worker1":             "/new/update?limit=worker1",
		"bring back the members that are down, or: orchd rescue":                 "/new/rescue",
		"orchd doctor": "",
	} {
		if got := linkTo(remedy); got != want {
			t.Errorf("%s: got %q, want %q", remedy, got, want)
		}
	}
}
