package forecast

import (
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
)

func TestAutoBeginsWithTheLongestQueue(t *testing.T) {
	f := newFixture("a1 a2 a3 a4")
	f.app("loose", "a1")
	f.app("web", "a3 a4")
	f.budget("web", "max 1")
	f.wantChoice(t, f.chooser(true), "a1 a2 a3 a4", "", "a3 a2 a1", "in flight")
}

func TestAutoFillsItsFirstBatchWithTheLightestNodes(t *testing.T) {
	f := newFixture("a1 a2 a3 a4")
	f.app("web", "a1 a1 a2 a2 a3")
	f.budget("web", "max 2")
	got := f.chooser(true).Choose(f.Cluster, Slate{Candidates: []string{"a1", "a2", "a3", "a4"}, Free: 2}).Start
	if slices.Sort(got); !slices.Equal(got, []string{"a3", "a4"}) {
		t.Errorf("started %q", got)
	}
}

func readyAfter(took time.Duration) func(*corev1.Pod) {
	return func(p *corev1.Pod) {
		p.CreationTimestamp.Time = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
		p.Status.Conditions[0].LastTransitionTime.Time = p.CreationTimestamp.Add(took)
	}
}

func TestAutoMeasuresQueuesInTime(t *testing.T) {
	for _, test := range []struct {
		name          string
		first, second func(*corev1.Pod)
		want          string
	}{
		{"as quick as the others", readyAfter(5 * time.Second), readyAfter(5 * time.Second), "a1 a4"},
		{"slow to start", readyAfter(time.Minute), readyAfter(2 * time.Minute), "a4 a1"},
		{"one was unready for a while", readyAfter(5 * time.Second), readyAfter(20 * time.Minute), "a1 a4"},
		{"both restarted long after they began", readyAfter(48 * time.Hour), readyAfter(72 * time.Hour), "a1 a4"},
		{"a clock is behind", readyAfter(-time.Minute), readyAfter(-time.Minute), "a1 a4"},
		{"tied to their Nodes", pinned, pinned, "a4 a1"},
	} {
		t.Run(test.name, func(t *testing.T) {
			f := newFixture("a1 a2 a3 a4 a5")
			for _, app := range []string{"web", "api"} {
				f.app(app, "a1 a2 a3", readyAfter(5*time.Second))
				f.budget(app, "max 1")
			}
			f.app("db", "a4", test.first)
			f.app("db", "a5", test.second)
			f.budget("db", "max 1")
			f.wantChoice(t, f.chooser(true), "a1 a2 a3 a4 a5", "", test.want, "in flight")
		})
	}
}

func TestAutoKeepsSlotsForTheNodesThatMustTakeTurns(t *testing.T) {
	f := newFixture("a1 a2 a3 a4 a5")
	f.app("db", "a1 a2 a3")
	f.budget("db", "max 1")
	// Longhorn has such a budget on every Node.
	for _, node := range []string{"a2", "a3"} {
		f.app("manager-"+node, node)
		f.budget("manager-"+node, "max 0", func(b *policyv1.PodDisruptionBudget) {
			b.Annotations = map[string]string{yieldsAnnotation: "true"}
		})
	}
	ch := f.chooser(true)
	choose := func(candidates, inFlight, want string) {
		t.Helper()
		slate := Slate{Candidates: strings.Fields(candidates), InFlight: strings.Fields(inFlight), Done: 99}
		slate.Free = 3 - len(slate.InFlight)
		got := ch.Choose(f.Cluster, slate)
		if why := got.Waits[0].Reason(); strings.Join(got.Start, " ") != want || !strings.HasSuffix(why, "a slot is kept for it") {
			t.Errorf("of %q beside %q: started %q (%s), want %q", candidates, inFlight, got.Start, why, want)
		}
	}
	// Two slots must serve twice, so they fill at once. The third is kept.
	choose("a1 a2 a3 a4 a5", "", "a1 a4")
	choose("a2 a3 a5", "a1 a4", "")

	f.budget("db", "max 1", exhausted)
	choose("a2 a3 a5", "", "a5")
}

func TestAutoSpeaksOnlyOfSlotsThatItKeeps(t *testing.T) {
	f := newFixture("a1 a2 a3 a4 a5 a6 a7")
	f.app("db", "a1 a2")
	f.budget("db", "max 1")
	ch := f.chooser(true)
	choose := func(candidates string, free, wantStarts int) {
		t.Helper()
		got := ch.Choose(f.Cluster, Slate{Candidates: strings.Fields(candidates), Free: free, Done: 99})
		if why := got.Waits[0].Reason(); len(got.Start) != wantStarts || strings.Contains(why, "slot") {
			t.Errorf("of %q: started %q (%s)", candidates, got.Start, why)
		}
	}
	choose("a1 a2 a3 a4 a5 a6 a7", 3, 3)
	f.budget("db", "max 1", exhausted)
	choose("a2", 3, 0)
}

func TestAutoKeepsNoSlotForANodeThatWasBlockedBeforeTheRoll(t *testing.T) {
	f := newFixture("a1 a2 a3 a4 a5")
	f.app("db", "a1 a2")
	f.budget("db", "max 1", exhausted)
	ch := f.chooser(true)
	if got := ch.Choose(f.Cluster, Slate{Candidates: strings.Fields("a1 a2 a3 a4 a5"), Free: 3, Done: 99}).Start; !slices.Equal(got, []string{"a3", "a4", "a5"}) {
		t.Errorf("started %q", got)
	}
}

func TestAutoRisksNoTiedPodOnItsCanary(t *testing.T) {
	f := newFixture("a1 a2 a3 a4 a5")
	f.app("db", "a1 a2 a3", f.volume(corev1.LabelHostname))
	f.budget("db", "max 1")
	f.app("cache", "a4", pinned)
	f.app("web", "a5 a5 a5")
	ch := f.chooser(true)
	if got := ch.Choose(f.Cluster, Slate{Candidates: strings.Fields("a1 a2 a3 a4 a5"), Free: 1, Canary: true}).Start; !slices.Equal(got, []string{"a5"}) {
		t.Errorf("the canary is %q", got)
	}
	if got := ch.Choose(f.Cluster, Slate{Candidates: strings.Fields("a1 a2 a3 a4"), Free: 2, Done: 1}).Start; !slices.Equal(got, []string{"a1", "a4"}) {
		t.Errorf("after it went %q", got)
	}
	if got := ch.Choose(f.Cluster, Slate{Candidates: strings.Fields("a1 a2 a3 a5"), Free: 1, Canary: true}).Start; !slices.Equal(got, []string{"a5"}) {
		t.Errorf("the canary of a later group is %q", got)
	}
}
