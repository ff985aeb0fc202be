package sched

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"runtime"
	"sync"
	"testing"
	"time"

	"orchd/engine/plan"
)

var (
	simulations = flag.Int("simulations", 300, "how many random runs to simulate")
	firstSeed   = flag.Int("first-seed", 0, "the seed of the first random run")
)

func smallCluster() *plan.Plan {
	return planOf(
		precheck(once("etcd", "health")),
		with(rolling("control-planes", "cp1 cp2", 1, update), func(s *plan.State) { s.Admit = []plan.Policy{{Name: "leader-last"}} }),
		with(withCleanup(rolling("workers", "w1 w2 w3", 2, update)), func(s *plan.State) { s.Require = []int{1} }),
	)
}

// A crash can come before a write, between the write and its sync, after the sync, and after each
// effect. What was not synced is then lost, torn or whole. A second crash follows during recovery.
func TestCrashAtEveryBoundary(t *testing.T) {
	calm := newWorld(smallCluster(), 1)
	if err := calm.live(); err != nil {
		t.Fatal(err)
	}
	for at := 1; at <= calm.boundary; at++ {
		for i, keep := range []float64{0, 0.5, 1} {
			w := newWorld(smallCluster(), 1)
			w.crashes = []crash{{at, keep}}
			if i > 0 {
				w.crashes = append(w.crashes, crash{at + 1 + (at+i)%6, 1 - keep})
			}
			if err := w.live(); err != nil {
				t.Fatalf("crashes %v: %v\n%s", w.crashes, err, w.disk.data)
			}
			if len(w.rebooted) != 5 {
				t.Fatalf("crashes %v: not every host was updated\n%s", w.crashes, w.disk.data)
			}
		}
	}
}

func TestRandomPlansWithRandomFaults(t *testing.T) {
	var shares sync.WaitGroup
	for share, cores := 0, runtime.GOMAXPROCS(0); share < cores; share++ {
		shares.Go(func() {
			for i := share; i < *simulations && !t.Failed(); i += cores {
				w := randomWorld(uint64(*firstSeed + i))
				if err := w.live(); err != nil {
					t.Errorf("seed %d: %v\n%s", *firstSeed+i, err, w.disk.data)
				}
			}
		})
	}
	shares.Wait()
}

func randomWorld(seed uint64) *world {
	random := rand.New(rand.NewPCG(seed, 2))
	w := newWorld(randomPlan(random), seed)
	w.faults, w.faultOdds = random.IntN(6), 2+random.IntN(12)
	for range random.IntN(4) {
		w.crashes = append(w.crashes, crash{1 + random.IntN(150), float64(random.IntN(5)) / 4})
	}
	return w
}

func randomPlan(random *rand.Rand) *plan.Plan {
	var states []*plan.State
	for i := range random.IntN(3) {
		states = append(states, precheck(once(fmt.Sprint("check", i), []string{"health", "script"}[random.IntN(2)])))
	}
	checks := len(states)
	for i := range 1 + random.IntN(4) {
		s := randomState(random, fmt.Sprint("state", i))
		for earlier := checks; earlier < len(states); earlier++ {
			lists := []*[]int{&s.Require, &s.Require, &s.OnChanges, &s.OnFail, &s.After, new([]int), new([]int)}
			list := lists[random.IntN(len(lists))]
			*list = append(*list, earlier)
		}
		states = append(states, s)
	}
	work := make([]int, 0, len(states))
	for i := checks; i < len(states); i++ {
		work = append(work, i)
	}
	if random.IntN(3) == 0 {
		states = append(states, first(once("first", "script")), last(once("last", "script"), append(work, len(states))...))
	}
	return planOf(states...)
}

func randomState(random *rand.Rand, name string) *plan.State {
	oneIn := func(n int) bool { return random.IntN(n) == 0 }
	if oneIn(4) {
		return once(name, "script")
	}
	list := steps([]string{update, "script cordon drain script reboot uncordon script", "script reboot", "script"}[random.IntN(4)])
	for _, step := range list {
		step.Retry.Attempts = 1 + random.IntN(2)
		step.Optional = step.Name == "script" && oneIn(5)
	}
	s := &plan.State{Name: name, Targeted: true, Optional: oneIn(6), MaxFailures: random.IntN(2)}
	for _, hosts := range []string{"a b c", "d e"}[:1+random.IntN(2)] {
		p := partition(hosts, 1+random.IntN(2), list)
		p.Canary = random.IntN(2)
		s.Partitions = append(s.Partitions, p)
	}
	if oneIn(3) {
		s.Admit = []plan.Policy{{Name: "random"}}
	}
	if oneIn(4) {
		s.Interval = time.Second
	}
	if oneIn(3) {
		withCleanup(s)
	}
	return s
}
