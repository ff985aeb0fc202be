package estimate

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"orchd/engine/journal"
	"orchd/engine/pillar"
	"orchd/engine/plan"
	"orchd/engine/state"
	"orchd/engine/store"
)

// A tape writes the records of a run, minute by minute.
type tape struct {
	now     time.Time
	records []journal.Record
}

func newTape(orchestration string) *tape {
	t := &tape{now: time.Date(2027, 1, 9, 2, 0, 0, 0, time.UTC)}
	return t.add(0, journal.Record{Event: journal.RunStarted, Name: orchestration})
}

func (t *tape) add(minutes time.Duration, r journal.Record) *tape {
	t.now = t.now.Add(minutes * time.Minute)
	r.Time = t.now
	t.records = append(t.records, r)
	return t
}

func (t *tape) begin(host string, step int) *tape {
	return t.add(0, journal.Record{Event: journal.StepStarted, State: "roll", Host: host, Step: step, Name: stepNames[step-1]})
}

func (t *tape) end(host string, step int, minutes time.Duration) *tape {
	return t.add(minutes, journal.Record{Event: journal.StepFinished, State: "roll", Host: host, Step: step, Name: stepNames[step-1], Result: journal.Changed})
}

func (t *tape) host(name string, drain, reboot time.Duration) *tape {
	t.begin(name, 1).end(name, 1, drain).begin(name, 2).end(name, 2, reboot)
	return t.add(0, journal.Record{Event: journal.HostFinished, State: "roll", Host: name, Result: journal.Changed})
}

var stepNames = []string{"drain", "reboot"}

func roll(hosts, batch, canary int, steps ...string) *plan.State {
	p := &plan.Partition{Batch: batch, Canary: canary}
	for i := range hosts {
		task := &plan.Task{Host: &state.Host{Name: fmt.Sprint("w", i+1)}}
		for _, name := range slices.Concat(stepNames, steps) {
			task.Steps = append(task.Steps, &plan.Step{Name: name})
		}
		p.Tasks = append(p.Tasks, task)
	}
	return &plan.State{Name: "roll", Partitions: []*plan.Partition{p}}
}

func with(s *plan.State, change func(*plan.State)) *plan.State {
	change(s)
	return s
}

func planOf(states ...*plan.State) *plan.Plan { return &plan.Plan{States: states} }

func modelOf(tapes ...*tape) *Model {
	m := &Model{past: samples{}}
	for _, t := range tapes {
		m.learn(t.records)
	}
	return m
}

func TestTotalFollowsThePlansShape(t *testing.T) {
	model := modelOf(newTape("update").host("old", 2, 8))
	for name, c := range map[string]struct {
		plan    *plan.Plan
		minutes time.Duration
	}{
		"one at a time":       {planOf(roll(5, 1, 0)), 50},
		"two at a time":       {planOf(roll(5, 2, 0)), 30},
		"all at once":         {planOf(roll(5, 9, 0)), 10},
		"a canary":            {planOf(roll(5, 4, 1)), 20},
		"two canaries":        {planOf(roll(7, 4, 2)), 40},
		"an interval":         {planOf(with(roll(3, 1, 0), func(s *plan.State) { s.Interval = time.Minute })), 32},
		"partitions":          {planOf(with(roll(2, 2, 0), func(s *plan.State) { s.Partitions = slices.Repeat(s.Partitions, 3) })), 30},
		"states side by side": {planOf(roll(2, 1, 0), roll(3, 1, 0)), 30},
		"states in a row":     {planOf(roll(2, 1, 0), with(roll(3, 1, 0), func(s *plan.State) { s.Name, s.Require = "new", []int{0} })), 50},
		"no failure":          {planOf(roll(2, 1, 0), with(roll(3, 1, 0), func(s *plan.State) { s.OnFail = []int{0} })), 20},
	} {
		if got, ok := model.Total(c.plan); !ok || got.Duration != c.minutes*time.Minute {
			t.Errorf("%s: got %v, %v; want %d minutes", name, got, ok, c.minutes)
		}
	}
}

func TestAHostHasItsOwnTimeAndANewOneTheMedian(t *testing.T) {
	got, _ := modelOf(newTape("update").host("w1", 1, 60).host("a", 1, 4).host("b", 1, 4)).Total(planOf(roll(2, 1, 0)))
	if want := (61 + 5) * time.Minute; got.Duration != want {
		t.Errorf("got %v, want %v", got.Duration, want)
	}
}

func TestTheWaitForAResumeIsNoWork(t *testing.T) {
	killed := newTape("update").begin("w1", 1).end("w1", 1, 2).begin("w1", 2).add(600, journal.Record{Event: journal.RunResumed}).end("w1", 2, 3)
	if got, _ := modelOf(killed).Total(planOf(roll(1, 1, 0))); got.Duration != 5*time.Minute {
		t.Errorf("got %v", got.Duration)
	}
}

func TestUntimedStepsAreNamedAndTooManyGiveNoEstimate(t *testing.T) {
	model := modelOf(newTape("update").host("w1", 2, 8))
	if got, ok := model.Total(planOf(roll(1, 1, 0, "packages"))); !ok || !slices.Equal(got.Untimed, []string{"packages"}) {
		t.Errorf("got %v, %v", got, ok)
	}
	if got, ok := model.Total(planOf(roll(1, 1, 0, "a", "b", "c"))); ok {
		t.Errorf("got %v", got)
	}
}

func TestLeftLearnsFromTheLiveRun(t *testing.T) {
	var model Model
	p, live := planOf(roll(4, 1, 0)), newTape("update")
	if got, ok := model.Left(p, journal.Fold(live.records), live.now); ok {
		t.Errorf("before any host: got %v", got)
	}
	live.host("w1", 2, 8).add(0, journal.Record{Event: journal.HostLeftOut, Host: "w4"}).begin("w2", 1).end("w2", 1, 2).begin("w2", 2)
	for later, want := range map[time.Duration]time.Duration{0: 18, 3: 15, 90: 10} {
		if got, ok := model.Left(p, journal.Fold(live.records), live.now.Add(later*time.Minute)); !ok || got.Duration != want*time.Minute {
			t.Errorf("%d minutes into the reboot: got %v, %v; want %d minutes", later, got, ok, want)
		}
	}
}

func TestLoadTakesOnlyRealWorkOfThisOrchestrationAndCluster(t *testing.T) {
	folder := store.Store{Dir: t.TempDir()}
	for i, past := range []struct {
		cluster string
		*tape
	}{
		{"ours", newTape("update").host("w1", 2, 8)},
		{"ours", newTape("update")},
		{"ours", newTape("upgrade").host("w1", 50, 50)},
		{"theirs", newTape("update").host("w1", 50, 50)},
	} {
		run, err := folder.Create(fmt.Sprint(i), &store.Inputs{Cluster: store.Cluster{ID: past.cluster}}, &pillar.Snapshot{})
		if err != nil {
			t.Fatal(err)
		}
		writer, _, err := journal.Open(run.Journal())
		if err != nil {
			t.Fatal(err)
		}
		for _, record := range past.records {
			if err := writer.Append(record.Time, []journal.Record{record}); err != nil {
				t.Fatal(err)
			}
		}
		writer.Close()
	}
	if got, ok := Load(folder, "ours", "update").Total(planOf(roll(1, 1, 0))); !ok || got.Duration != 10*time.Minute || got.Runs != 1 {
		t.Errorf("got %v, %v", got, ok)
	}
}
