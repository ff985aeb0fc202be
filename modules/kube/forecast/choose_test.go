package forecast

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
)

func (f *fixture) chooser(auto bool) *Chooser {
	return &Chooser{Drains: f.drains, Auto: auto, Topology: corev1.LabelTopologyZone}
}

// wantChoice has room for every candidate. why is part of the reason for the first that waits.
func (f *fixture) wantChoice(t *testing.T, ch *Chooser, candidates, inFlight, want, why string) {
	t.Helper()
	choice := ch.Choose(f.Cluster, Slate{Candidates: strings.Fields(candidates), InFlight: strings.Fields(inFlight), Free: 99})
	reason := ""
	if len(choice.Waits) > 0 {
		reason = choice.Waits[0].Reason()
	}
	if got := strings.Join(choice.Start, " "); got != want || !strings.Contains(reason, why) {
		t.Errorf("of %q beside %q: got %q (%s), want %q (%s)", candidates, inFlight, got, reason, want, why)
	}
}

func TestNodesThatShareABudgetTakeTurns(t *testing.T) {
	f := newFixture("a1 a2 a3")
	f.app("web", "a1 a2")
	f.budget("web", "max 1")
	ch := f.chooser(false)
	f.wantChoice(t, ch, "a1 a2 a3", "", "a1 a3", "the Nodes in flight need budget default/web")

	f.Pods.Remove(f.pods["web"][0])
	f.budget("web", "max 1", exhausted)
	f.wantChoice(t, ch, "a2", "a1 a3", "", "allows 0 disruptions now")

	before := f.Reliefs()
	f.budget("web", "max 1")
	if f.Reliefs() == before {
		t.Error("the budget's recovery went unnoticed")
	}
	f.wantChoice(t, ch, "a2", "a1 a3", "a2", "")
}

func TestANodeThatNeedsMoreThanABudgetAllowsHasItAlone(t *testing.T) {
	f := newFixture("a1 a2 a3")
	f.app("web", "a1 a1 a1 a2")
	f.budget("web", "max 2")
	f.wantChoice(t, f.chooser(false), "a1 a2", "", "a1", "in flight")
	f.wantChoice(t, f.chooser(false), "a2 a1", "", "a2", "in flight")
}

func TestBlockedNodesWaitWhileOthersGoOn(t *testing.T) {
	f := newFixture("a1 a2 a3 a4 a5")
	f.app("bare", "a1", bare)
	f.app("db", "a2 a2", pinned)
	f.budget("db", "max 1")
	f.app("twice", "a3")
	f.budget("twice", "min 0")
	f.budget("twice", "min 0", named("again"))
	f.wantChoice(t, f.chooser(false), "a1 a4", "", "a4", "no controller")
	f.wantChoice(t, f.chooser(false), "a2 a4", "", "a4", "nowhere else")
	f.wantChoice(t, f.chooser(false), "a3 a4", "", "a4", "overlap")

	f.drains["a2"] = Drain{Unfinished: true}
	f.wantChoice(t, f.chooser(false), "a2 etcd1", "", "a2 etcd1", "")
}

func TestRooksBudgetsAreWaitedOut(t *testing.T) {
	f := newFixture("a1 b1")
	f.app("osd", "a1 a1 b1 b1", pinned)
	f.budget("osd", "max 1", named(rookBudget))
	ch := f.chooser(false)
	f.wantChoice(t, ch, "a1 b1", "", "a1", "in flight")

	f.Budgets.Remove(f.budgets[rookBudget])
	f.budget("osd", "max 0", named("rook-ceph-osd-zone-b"))
	f.wantChoice(t, ch, "b1", "", "", "until Ceph has recovered")

	f.Budgets.Remove(f.budgets["rook-ceph-osd-zone-b"])
	f.budget("osd", "max 1", named(rookBudget))
	f.wantChoice(t, ch, "b1", "", "b1", "")
}

func TestAutoKeepsToOneZone(t *testing.T) {
	f := newFixture("a1 a2 b1 b2")
	ch := f.chooser(true)
	f.wantChoice(t, ch, "a1 b1 a2 b2", "", "a1 a2", "")
	f.wantChoice(t, ch, "b1 b2", "a2", "", "")

	f.app("bare", "a1", bare)
	f.wantChoice(t, ch, "a1 b1", "", "b1", "no controller")

	ch.Topology = ""
	f.wantChoice(t, ch, "b1 b2", "a2", "b1 b2", "")
}

func TestAutoKeepsToSpareCapacity(t *testing.T) {
	f := newFixture("a1 a2 a3 a4")
	f.app("web", "a1 a2 a3 a4", cpus("2"))
	f.app("agent", "a1 a2 a3 a4", pinned)
	ch := f.chooser(true)
	choice := ch.Choose(f.Cluster, Slate{Candidates: []string{"a1", "a2", "a3", "a4"}, Free: 4})
	if len(choice.Start) != 2 {
		t.Fatalf("half-full Nodes: started %q, want half of them", choice.Start)
	}
	// The seats stay taken until the pods have left.
	f.wantChoice(t, ch, choice.Waits[0].Node, strings.Join(choice.Start, " "), "", "no spare capacity")

	f.app("ballast", "a1 a2 a3 a4", cpus("2"))
	f.wantChoice(t, ch, "a1 a2 a3 a4", "", "a1", "no spare capacity")
}

func TestAutoStaysInItsZoneThroughAWaitForABudget(t *testing.T) {
	f := newFixture("a1 a2 b1 b2 c1 c2")
	f.app("db", "a1 a2 b1 b2 c1 c2")
	ch, waiting := f.chooser(true), strings.Fields("a1 b1 c1 a2 b2 c2")
	var order []string
	for range waiting {
		f.budget("db", "max 1", exhausted)
		if got := ch.Choose(f.Cluster, Slate{Candidates: waiting, Free: 2, Done: len(order)}).Start; len(got) > 0 {
			t.Fatalf("%q started against the budget", got)
		}
		f.budget("db", "max 1")
		order = append(order, ch.Choose(f.Cluster, Slate{Candidates: waiting, Free: 2, Done: len(order)}).Start...)
		waiting = slices.DeleteFunc(waiting, func(node string) bool { return slices.Contains(order, node) })
	}
	if got := strings.Join(order, " "); got != "a1 a2 b1 b2 c1 c2" {
		t.Errorf("went %s", got)
	}
}

func TestAutoStartsANodeWheneverNoneIsInFlightAndOneCan(t *testing.T) {
	for seed := range uint64(40) {
		f, names := randomCluster(seed, 12, 4)
		// Slots are kept only for budgets that the roll has drawn on.
		ch := f.chooser(true)
		ch.Choose(f.Cluster, Slate{InFlight: names})
		for _, app := range []string{"app0", "app1"} {
			f.budget(app, "max 1", exhausted)
		}
		slate := Slate{Candidates: names, Free: 1 + int(seed%6)}
		plain, auto := f.chooser(false).Choose(f.Cluster, slate), ch.Choose(f.Cluster, slate)
		if (len(plain.Start) == 0) != (len(auto.Start) == 0) || len(auto.Start) == 0 && len(auto.Waits) != len(names) {
			t.Errorf("seed %d: in order %q start; auto starts %q and explains %d", seed, plain.Start, auto.Start, len(auto.Waits))
		}
	}
}

func randomCluster(seed uint64, nodes, apps int) (*fixture, []string) {
	random := rand.New(rand.NewPCG(seed, 0))
	var names []string
	for i := range nodes {
		names = append(names, fmt.Sprintf("%c%d", 'a'+i%3, i))
	}
	f := newFixture(strings.Join(names, " "))
	for i := range apps {
		app, first := fmt.Sprint("app", i), random.IntN(nodes)
		for replica := range 2 + random.IntN(9) {
			f.app(app, names[(first+7*replica)%nodes], cpus("50m"))
		}
		f.budget(app, fmt.Sprint("max ", 1+random.IntN(2)))
	}
	return f, names
}

func TestRoundsTakeEachNodeOnceAndKeepEveryLimit(t *testing.T) {
	for seed := range uint64(20) {
		f, names := randomCluster(seed, 30, 20)
		rounds := f.chooser(true).Rounds(f.Cluster, names, 6, 1)
		if got := slices.Sorted(slices.Values(slices.Concat(rounds...))); !slices.Equal(got, slices.Sorted(maps.Keys(f.drains))) || len(rounds[0]) != 1 {
			t.Fatalf("seed %d: %q", seed, rounds)
		}
		for _, round := range rounds {
			if len(round) > 6 || slices.ContainsFunc(round, func(node string) bool { return node[0] != round[0][0] }) {
				t.Errorf("seed %d: round %q", seed, round)
			}
			for app, pods := range f.pods {
				hit := slices.DeleteFunc(slices.Clone(pods), func(p *corev1.Pod) bool { return !slices.Contains(round, p.Spec.NodeName) })
				if len(hit) > f.budgets[app].Spec.MaxUnavailable.IntValue() {
					t.Errorf("seed %d: round %q takes %d pods of %s", seed, round, len(hit), app)
				}
			}
		}
	}
}

// BenchmarkRoll forecasts clusters with 30 pods a Node, and then chooses anew whenever one Node finishes.
func BenchmarkRoll(b *testing.B) {
	for _, nodes := range []int{500, 5000} {
		f, _ := randomCluster(1, nodes, 5*nodes)
		b.Run(fmt.Sprint("examine/", nodes), func(b *testing.B) {
			for b.Loop() {
				f.Examine(f.drains)
			}
		})
		b.Run(fmt.Sprint("choose/", nodes), func(b *testing.B) {
			for b.Loop() {
				b.StopTimer()
				f, names := randomCluster(1, nodes, 5*nodes)
				b.StartTimer()
				f.roll(names)
			}
		})
	}
}

func (f *fixture) roll(nodes []string) {
	ch, slate := f.chooser(true), Slate{Candidates: slices.Clone(nodes)}
	for len(slate.Candidates) > 0 {
		slate.Free = len(nodes)/5 - len(slate.InFlight)
		start := ch.Choose(f.Cluster, slate).Start
		for _, node := range start {
			for _, p := range slices.Clone(f.Pods.on(node).pods) {
				f.Pods.count(p, -1)
			}
		}
		slate.Candidates = slices.DeleteFunc(slate.Candidates, func(node string) bool { return slices.Contains(start, node) })
		slate.InFlight = append(slate.InFlight, start...)[1:]
	}
}

func ofPostgres(p *corev1.Pod) {
	p.Labels[cnpgClusterLabel], p.OwnerReferences[0].Kind, p.OwnerReferences[0].Name = "pg", "Cluster", "pg"
}

func TestAPrimaryTakesTurnsWithItsReplicas(t *testing.T) {
	f := newFixture("a1 a2 a3")
	f.app("primary", "a1", ofPostgres)
	f.app("replica", "a2 a3", ofPostgres)
	f.budget("primary", "min 1", named("pg-primary"))
	f.budget("replica", "min 1", named("pg"))
	f.wantChoice(t, f.chooser(false), "a1 a2", "", "a1", "need budget default/pg")
	f.wantChoice(t, f.chooser(false), "a2 a1", "", "a2", "need budget default/pg")

	// The primary's pledge follows a budget that is made anew while its Node is in flight.
	ch := f.chooser(false)
	f.wantChoice(t, ch, "a2", "a1", "", "need budget default/pg")
	f.Budgets = NewBudgets()
	f.budget("primary", "min 1", named("pg-primary"))
	f.budget("replica", "min 1", named("pg"))
	f.wantChoice(t, ch, "a2", "a1", "", "need budget default/pg")
}

func TestAChooserThatRemembersChoosesAsAFreshOneDoes(t *testing.T) {
	for seed := range uint64(20) {
		random := rand.New(rand.NewPCG(seed, 1))
		f, names := randomCluster(seed, 24, 8)
		ch := f.chooser(false)
		for step := range 60 {
			app := fmt.Sprint("app", random.IntN(8))
			switch p := f.pods[app][random.IntN(len(f.pods[app]))]; random.IntN(6) {
			case 0:
				f.Pods.Remove(p)
			case 1:
				unready(p)
				f.Pods.Put(p)
			case 2:
				f.Budgets.Remove(f.budgets[app])
			default:
				f.budget(app, fmt.Sprint("max ", 1+random.IntN(4)))
			}
			// Most of those in flight stay so from one step to the next.
			flying := step / 4
			slate := Slate{InFlight: names[flying : flying+4], Candidates: names[flying+4:], Free: 3}
			if got, want := ch.Choose(f.Cluster, slate).Start, f.chooser(false).Choose(f.Cluster, slate).Start; !slices.Equal(got, want) {
				t.Fatalf("seed %d, step %d: started %q, want %q", seed, step, got, want)
			}
		}
	}
}

func TestAPledgeForAnUnreadyPodFollowsItsBudget(t *testing.T) {
	f := newFixture("a1 a2 a3")
	f.app("web", "a1", unready)
	f.app("web", "a2 a3")
	f.budget("web", "max 1")
	ch := f.chooser(false)
	f.wantChoice(t, ch, "a2", "a1", "", "allows 0")

	// With no pod that must stay healthy, the eviction API charges the unready one too.
	f.budget("web", "max 3", func(b *policyv1.PodDisruptionBudget) { b.Status.DisruptionsAllowed = 1 })
	f.wantChoice(t, ch, "a2", "a1", "", "in flight")
	f.budget("web", "max 2")
	f.wantChoice(t, ch, "a2", "a1", "a2", "")
}

func TestAutoEndsWithTheZoneWhoseLastWaveIsSmallest(t *testing.T) {
	const nodes = "a1 a2 a3 a4 b1 b2 b3 c1 c2"
	f := newFixture(nodes)
	if got := fmt.Sprint(f.chooser(true).Rounds(f.Cluster, strings.Fields(nodes), 3, 0)); got != "[[b1 b2 b3] [c1 c2] [a1 a2 a3] [a4]]" {
		t.Errorf("went %s", got)
	}
}
