package proof

import (
	"maps"
	"testing"
	"time"
)

func TestOnlyAFlawlessAndRecentEarlyProbeCounts(t *testing.T) {
	known := &vitals{settings: &settings{}}
	all := map[string]bool{}
	for _, path := range paths {
		all[path] = true
	}
	if !(&probe{passed: all}).flawless(known) {
		t.Error("a pod that could do everything does not count")
	}
	for _, path := range paths {
		others := maps.Clone(all)
		delete(others, path)
		if (&probe{passed: others}).flawless(known) {
			t.Errorf("%s would be excused", path)
		}
	}
	if !(&probe{opaque: true, passed: map[string]bool{pathStart: true, pathReach: true, pathKubelet: true}}).flawless(known) {
		t.Error("what no pod on the host could show is missed")
	}
	unasked := map[string]bool{pathStart: true, pathReach: true}
	if early := (earlyProbe{unasked, time.Now()}); !(&probe{opaque: true, passed: unasked}).flawless(&vitals{}) || !early.serves(&vitals{}) || early.serves(known) {
		t.Error("a kubelet's port must be asked for exactly where it is known")
	}
	if (earlyProbe{}).serves(known) || (earlyProbe{all, time.Now().Add(-earlyProbeKeeps)}).serves(known) || !(earlyProbe{all, time.Now()}).serves(known) {
		t.Error("its age is misjudged")
	}
}
