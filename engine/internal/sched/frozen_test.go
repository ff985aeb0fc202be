package sched

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"testing"

	"orchd/engine/plan"
	"orchd/engine/state"
)

// safeguards are what the driver, the lock and the hosts do against a holder that has been overtaken.
// The driver's look at the lock before a disruptive step is always there.
type safeguards struct {
	// generations: a host refuses a holder once it has seen a newer one.
	generations bool
	// announcement: a new holder first makes itself known to every host.
	announcement bool
	// stop: a holder that learns of its loss starts nothing more, and looks at the lock before each local script.
	stop bool
}

var allSafeguards = safeguards{generations: true, announcement: true, stop: true}

// A site is what runs share: the lock, and the newest generation that each host has seen.
type site struct {
	safeguards
	generation int
	seen       map[string]int
	// trespasses names the effects that took place although their run had been overtaken.
	trespasses map[string]bool
}

func newSite(s safeguards) *site {
	return &site{safeguards: s, seen: map[string]int{}, trespasses: map[string]bool{}}
}

func (s *site) lock() (generation int) {
	s.generation++
	if s.announcement {
		for host := range s.seen {
			s.seen[host] = s.generation
		}
	}
	return s.generation
}

var (
	errOvertaken = errors.New("overtaken")
	errRefused   = state.Permanent(fmt.Errorf("%w: %w", state.ErrRefused, errOvertaken))
)

// A freeze stops a process between its look at the lock and one of its changes, while a rival runs.
type freeze struct {
	at    int
	rival *world
}

// permitted takes a change from the driver's look at the lock to the host, and reports whether it takes place.
func (w *world) permitted(work Work, verb string) bool {
	s, host := w.site, work.Where.Host
	looks := verb == "apply" && !work.Cleanup && work.Step.Traits().Has(state.Disrupts|state.Prepares) || s.stop && host == ""
	if looks && w.generation != s.generation {
		return false
	}
	w.changes++
	frozen := w.changes == w.freeze.at
	if frozen {
		w.freeze.rival.site = s
		_, _ = w.freeze.rival.session() // It may be under way still, as if it had crashed.
	}
	if host != "" && s.generations {
		if s.seen[host] > w.generation {
			return false
		}
		s.seen[host] = w.generation
	}
	// Nothing can refuse the one local script that was past its look.
	if w.generation != s.generation && (host != "" || !frozen) {
		name := verb + " " + work.Step.Name
		if work.Cleanup && verb == "apply" {
			name = "clean-up"
		} else if host == "" {
			name = "local script"
		}
		s.trespasses[name] = true
	}
	return true
}

// overtake freezes a run at each of its changes in turn, and returns what it still did after the thaw.
func overtake(t *testing.T, guards safeguards, first func() *world) []string {
	t.Helper()
	trespasses := map[string]bool{}
	for at := 1; ; at++ {
		for _, rivalStopsAt := range []int{1, 40, 0} {
			w := first()
			w.site, w.crashes = newSite(guards), nil
			for _, task := range w.plan.Tasks {
				if task.Host != nil {
					w.site.seen[task.Host.Name] = 0
				}
			}
			// The rival has work for only some of the hosts.
			w.freeze = freeze{at, newWorld(planOf(rolling("rival", "w1 a", 1, update)), 1)}
			w.freeze.rival.crashes = []crash{{at: rivalStopsAt}}
			_, _ = w.session()
			if w.changes < at {
				return slices.Sorted(maps.Keys(trespasses))
			}
			maps.Copy(trespasses, w.site.trespasses)
		}
	}
}

func frozenUpdate() *world {
	workers := withCleanup(rolling("workers", "w1 w2 w3", 2, update))
	for _, task := range workers.Partitions[0].Tasks {
		task.Steps = steps("cordon drain script reboot uncordon")
	}
	notify := with(once("notify", "uncordon"), func(s *plan.State) { s.After = []int{0} })
	return newWorld(planOf(workers, notify), 1)
}

func TestAFrozenHolderChangesNothingOnceItIsOvertaken(t *testing.T) {
	if got := overtake(t, allSafeguards, frozenUpdate); len(got) > 0 {
		t.Errorf("an overtaken update went on to: %q", got)
	}
	for seed := *firstSeed; seed < *firstSeed+*simulations/15; seed++ {
		if got := overtake(t, allSafeguards, func() *world { return randomWorld(uint64(seed)) }); len(got) > 0 {
			t.Errorf("seed %d: an overtaken run went on to: %q", seed, got)
		}
	}
}

func TestTheSimulationMissesEachSafeguard(t *testing.T) {
	for _, c := range []struct {
		guards safeguards
		want   []string
	}{
		{safeguards{}, []string{"apply reboot", "apply uncordon", "release cordon", "clean-up", "local script"}},
		{safeguards{announcement: true, stop: true}, []string{"apply reboot"}},
		{safeguards{generations: true, stop: true}, []string{"apply reboot"}},
		{safeguards{generations: true, announcement: true}, []string{"local script"}},
	} {
		got := overtake(t, c.guards, frozenUpdate)
		if slices.ContainsFunc(c.want, func(name string) bool { return !slices.Contains(got, name) }) {
			t.Errorf("with %+v: got %q, want %q among them", c.guards, got, c.want)
		}
	}
}
