package notify

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"orchd/engine/journal"
	"orchd/engine/state"
)

// writeSample writes a look at the hosts, and then a run without one.
func writeSample(t *testing.T) (path string) {
	path = filepath.Join(t.TempDir(), "orchd.prom")
	hosts := []*state.Host{{Name: "w1", Group: "a \"b\"\\\n\xff", NeedsUpdate: true}, {Name: "w2", Group: "é", Down: "off", UpdateUnknown: "off"}}
	if err := WriteTextfile(path, &LastRun{"killed", &journal.History{Name: "orchd_node"}}, hosts, time.Unix(100, 0)); err != nil {
		t.Fatal(err)
	}
	history := journal.Fold([]journal.Record{
		{Event: journal.RunStarted, Name: "update", Time: time.Unix(200, 0)},
		{Event: journal.StepFinished, State: "roll", Host: "w1", Step: 1, Result: journal.Changed},
		{Event: journal.StepFinished, State: "roll", Host: "w1", Step: 2, Result: journal.Failed, Optional: true},
		{Event: journal.StepFinished, State: "announce", Step: 1, Result: journal.Changed},
		{Event: journal.HostLeftOut, Host: "w2"},
		{Event: journal.RunFinished, Result: journal.Partial, Time: time.Unix(300, 0)},
	})
	if err := WriteTextfile(path, &LastRun{"partial", history}, nil, time.Unix(400, 0)); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestTextfileKeepsTheHostsUntilTheyAreSeenAgain(t *testing.T) {
	path := writeSample(t)
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	var samples string
	for line := range strings.Lines(string(text)) {
		if line[0] != '#' {
			samples += line
		}
	}
	if diff := cmp.Diff(`orchd_last_run_status{orchestration="update",status="partial"} 1
orchd_last_run_start_timestamp_seconds{orchestration="update"} 200
orchd_last_run_finish_timestamp_seconds{orchestration="update"} 300
orchd_last_run_hosts{orchestration="update",outcome="changed"} 1
orchd_last_run_hosts{orchestration="update",outcome="failed"} 0
orchd_last_run_hosts{orchestration="update",outcome="left_out"} 1
orchd_nodes_checked_timestamp_seconds 100
orchd_node_needs_update{node="w1",group="a \"b\"\\\n?"} 1
orchd_node_needs_update{node="w2",group="é"} 0
orchd_node_update_unknown{node="w1",group="a \"b\"\\\n?"} 0
orchd_node_update_unknown{node="w2",group="é"} 1
orchd_node_down{node="w1",group="a \"b\"\\\n?"} 0
orchd_node_down{node="w2",group="é"} 1
`, samples); diff != "" {
		t.Error(diff)
	}
	if info, err := os.Stat(path); err != nil || info.Mode().Perm() != 0o644 {
		t.Errorf("the collector could not read it: %v, %v", info, err)
	}
}
