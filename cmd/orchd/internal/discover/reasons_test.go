package discover

import (
	"testing"

	"orchd/engine/state"
	"orchd/modules/host"
	"orchd/modules/kube"
)

func TestAnEarlierRebootCountsForWhatItServed(t *testing.T) {
	const spec = "spec: {a: 1}\n"
	key := kube.RevisionKey("key")
	// The earlier run rebooted the Node in 2020, and it is 2030.
	for name, c := range map[string]struct {
		pillar   string
		record   kube.Record
		served   *string
		rebooted bool
	}{
		"nothing new":          {spec, kube.Record{}, nil, true},
		"a changed spec":       {"spec: {a: 2}", kube.Record{}, nil, false},
		"a reverted spec":      {spec, kube.Record{Dirty: true}, nil, false},
		"a date before it":     {spec + "rollout_after: 2015-01-01", kube.Record{}, nil, true},
		"a date since":         {spec + "rollout_after: 2025-01-01", kube.Record{}, nil, false},
		"a date to come":       {spec + "rollout_after: 2040-01-01", kube.Record{}, nil, true},
		"the same request":     {spec, kube.Record{Requested: true, Request: "bios"}, new("bios"), true},
		"another request":      {spec, kube.Record{Requested: true, Request: "nic"}, new("bios"), false},
		"a bare request since": {spec, kube.Record{Requested: true}, nil, false},
	} {
		f := &finding{host: &state.Host{Created: year(2010), Unfinished: true}, report: &host.Report{BootID: "new"}, goal: workersGoal(t, c.pillar), now: year(2030)}
		f.node = &kube.Node{Hold: &kube.Hold{BootID: "old", RebootedAt: year(2020), Served: c.served}}
		c.record.Revision = key.Revision(workersGoal(t, spec).Digests)
		f.history = &history{Record: c.record, wanted: key.Revision(f.goal.Digests)}
		if f.noteReasons(); f.host.Rebooted != c.rebooted {
			t.Errorf("%s: got %+v", name, f.host)
		}
	}
}
