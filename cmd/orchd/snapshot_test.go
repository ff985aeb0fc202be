package main

import (
	"path/filepath"
	"testing"
)

func TestARunDeletesOnlySnapshotsOfItsOwnKind(t *testing.T) {
	a := newCluster(t, size(1, 1))
	nightly := a.write("nightly v1.2.yaml", "states: {s: {etcd.snapshot: {keep: 2}}}")
	brief := a.write("brief.yaml", "states: {s: {etcd.snapshot: {keep: 1}}}")
	for _, file := range []string{nightly, nightly, nightly, brief, brief} {
		a.orchd(0, "run", file)
	}
	for pattern, want := range map[string]int{"*+nightly*.db": 2, "*+brief.db": 1, "*": 3} {
		if got, _ := filepath.Glob(filepath.Join(a.stateDir(), "snapshots", pattern)); len(got) != want {
			t.Errorf("%s: got %q, want %d", pattern, got, want)
		}
	}
}
