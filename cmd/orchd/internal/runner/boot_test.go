package runner

import (
	"strings"
	"testing"
	"time"

	"orchd/engine/journal"
	"orchd/engine/state"
)

func TestWhichRunsGoOnAtBoot(t *testing.T) {
	var (
		hosts       = []*state.Host{{Name: "own", Self: true}, {Name: "other"}}
		onOwn       = journal.Record{Event: journal.HostStarted, Host: "own"}
		ownDone     = journal.Record{Event: journal.HostFinished, Host: "own", Result: journal.Changed}
		onOther     = journal.Record{Event: journal.HostStarted, Host: "other"}
		signalled   = journal.Record{Event: journal.RunInterrupting}
		interrupted = journal.Record{Event: journal.RunFinished, Result: journal.Interrupted}
		resumed     = journal.Record{Event: journal.RunResumed}
	)
	for name, c := range map[string]struct {
		records []journal.Record
		age     time.Duration
		reason  string
	}{
		"a crash":                {[]journal.Record{onOther}, 59 * time.Minute, ""},
		"a crash long ago":       {[]journal.Record{onOwn}, 61 * time.Minute, "hour"},
		"a clock far behind":     {[]journal.Record{onOther}, -24 * time.Hour, "hour"},
		"Ctrl-C":                 {[]journal.Record{onOwn, signalled, interrupted}, 0, "asked to stop"},
		"Ctrl-C twice":           {[]journal.Record{onOwn, ownDone, onOther, signalled}, 0, "asked to stop"},
		"its own host's reboot":  {[]journal.Record{onOwn, signalled}, 0, ""},
		"a crash after a resume": {[]journal.Record{signalled, interrupted, resumed, onOther}, 0, ""},
		"no record":              {nil, 0, "not begun"},
	} {
		if got := needsOperator(c.records, hosts, time.Time{}.Add(c.age)); !strings.Contains(got, c.reason) || (got == "") != (c.reason == "") {
			t.Errorf("%s: got %q, want %q", name, got, c.reason)
		}
	}
}
