// Package estimate tells how long a run will take, from how long its steps have taken before.
package estimate

import (
	"slices"
	"time"

	"orchd/engine/journal"
	"orchd/engine/store"
)

const (
	// mostRuns keeps the model to how the cluster has behaved of late.
	mostRuns = 10
	// mostRead bounds the journals that are read, since a timer leaves many with no work in them.
	mostRead = 200
)

// A Model knows how long the steps of one orchestration took on one cluster. The zero value knows nothing.
type Model struct {
	past samples
	runs int
	// loaded is when the stored runs were read. What a live run did before then is in past already.
	loaded time.Time
}

// Load learns from the newest runs of the orchestration on the cluster. It passes over what it cannot read.
func Load(folder store.Store, clusterID, orchestration string) *Model {
	m := &Model{past: samples{}, loaded: time.Now()}
	runs, _ := folder.Runs()
	for _, run := range runs[:min(len(runs), mostRead)] {
		records, err := journal.Read(run.Journal())
		if err != nil || len(records) == 0 || records[0].Name != orchestration {
			continue
		}
		if cluster, err := run.Cluster(); err == nil && cluster.ID == clusterID {
			m.learn(records)
		}
		if m.runs == mostRuns {
			break
		}
	}
	return m
}

// learn takes in a run, unless it changed nothing and so says nothing about real work.
func (m *Model) learn(records []journal.Record) {
	if slices.ContainsFunc(records, func(r journal.Record) bool { return r.Result == journal.Changed }) {
		m.past.add(foldWithoutPauses(records), time.Time{})
		m.runs++
	}
}

// foldWithoutPauses leaves out the time in which a run lay waiting to be resumed.
func foldWithoutPauses(records []journal.Record) *journal.History {
	history := &journal.History{}
	var paused time.Duration
	for i, record := range records {
		if i > 0 && (record.Event == journal.RunResumed || record.Event == journal.RunAborting) {
			paused += record.Time.Sub(records[i-1].Time)
		}
		record.Time = record.Time.Add(-paused)
		history.Add(record)
	}
	return history
}

// A stepID tells a step from the others of its host, and outlasts steps being added around it.
type stepID struct {
	name string
	// nth counts the earlier steps of the same name.
	nth int
}

// A key says where a step ran. An empty host or state stands for any.
type key struct {
	state, host string
	step        stepID
}

// widening lists k and then ever looser matches for it.
func (k key) widening() [3]key { return [3]key{k, {state: k.state, step: k.step}, {step: k.step}} }

type samples map[key][]time.Duration

// add notes the steps that began after since and succeeded.
func (s samples) add(history *journal.History, since time.Time) {
	for _, task := range history.Tasks() {
		seen := map[string]int{}
		for _, step := range task.Steps {
			if step.Superseded {
				continue
			}
			id := stepID{step.Name, seen[step.Name]}
			seen[step.Name]++
			if !step.Result.Succeeded() || step.Started.Before(since) {
				continue
			}
			keys := key{task.State, task.Host, id}.widening()
			for _, k := range slices.Compact(keys[:]) {
				s[k] = append(s[k], max(0, step.Finished.Sub(step.Started)))
			}
		}
	}
}

// medians merges sets of samples. One drain that hung for an hour does not move a median.
func medians(sets ...samples) map[key]time.Duration {
	merged := samples{}
	for _, set := range sets {
		for k, durations := range set {
			merged[k] = append(merged[k], durations...)
		}
	}
	typical := make(map[key]time.Duration, len(merged))
	for k, durations := range merged {
		slices.Sort(durations)
		typical[k] = (durations[(len(durations)-1)/2] + durations[len(durations)/2]) / 2
	}
	return typical
}
