package proof

import (
	"maps"
	"testing"
	"time"
)

func TestOnlyAFlawlessAndRecentEarlyProbeCounts(t *testing.T) {
	all := map[string]bool{}
	for _, path := range paths {
		all[path] = true
	}
	if !(&probe{passed: all}).flawless() {
		t.Error("a pod that could do everything does not count")
	}
	for _, path := range paths {
		others := maps.Clone(all)
		delete(others, path)
		if (&probe{passed: others}).flawless() {
			t.Errorf("%s would be excused", path)
		}
	}
	if !(&probe{opaque: true, passed: map[string]bool{pathStart: true, pathReach: true, pathKubelet: true}}).flawless() {
		t.Error("what no pod on the host could show is missed")
	}
	if (earlyProbe{}).fresh() || (earlyProbe{all, time.Now().Add(-earlyProbeKeeps)}).fresh() || !(earlyProbe{all, time.Now()}).fresh() {
		t.Error("its age is misjudged")
	}
}
