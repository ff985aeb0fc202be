package view

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/charmbracelet/x/ansi"
	"github.com/google/go-cmp/cmp"

	"orchd/engine/journal"
	"orchd/engine/plan"
	"orchd/engine/state"
)

// A terminal knows the few control codes that a Screen uses. Its cursor is always at the end of a row.
type terminal struct {
	rows          []string
	row           int
	width, height int
	raw           strings.Builder
}

func (t *terminal) Write(p []byte) (int, error) {
	t.raw.Write(p)
	for text := string(p); text != ""; {
		code, _, n, _ := ansi.DecodeSequence(text, ansi.NormalState, nil)
		text = text[n:]
		switch {
		case code == "\n":
			if t.row++; t.row == len(t.rows) {
				t.rows = append(t.rows, "")
			}
		case code == ansi.EraseLineRight:
			t.rows[t.row] = ""
		case code == ansi.EraseScreenBelow:
			t.rows = append(t.rows[:t.row], "")
		case code[0] == ansi.ESC && strings.HasSuffix(code, "A"):
			up := 1
			_, _ = fmt.Sscanf(code, "\x1b[%dA", &up) // without a number it is one
			t.row -= up
		default:
			t.rows[t.row] += strings.Trim(ansi.Strip(code), "\r")
		}
	}
	return len(p), nil
}

// A rehearsal feeds a live view with the records of a roll of two steps.
type rehearsal struct {
	*terminal
	*Live
	history *journal.History
	now     time.Time
}

func newRehearsal(hosts, width, height int, color bool) *rehearsal {
	partition := &plan.Partition{}
	for i := range hosts {
		partition.Tasks = append(partition.Tasks, &plan.Task{Host: &state.Host{Name: fmt.Sprint("w", i+1)}, Steps: make([]*plan.Step, 2)})
	}
	r := &rehearsal{
		terminal: &terminal{rows: []string{""}, width: width, height: height},
		history:  &journal.History{}, now: time.Date(2027, 1, 9, 2, 0, 0, 0, time.Local),
	}
	r.Live = NewLive(NewScreen(r.terminal, func() (int, int) { return r.width, r.height }), color, LiveRun{
		ID: "r1", History: r.history, Plan: &plan.Plan{States: []*plan.State{{Name: "roll", Partitions: []*plan.Partition{partition}}}},
		TimeLeft: func(time.Time) (time.Duration, bool) { return 4 * time.Minute, true },
	})
	r.add(journal.Record{Event: journal.RunStarted, Name: "update"})
	return r
}

func (r *rehearsal) add(record journal.Record) {
	record.Time, record.State = r.now, "roll"
	r.history.Add(record)
	r.Record(record)
}

func (r *rehearsal) drain(host, reason string) {
	r.add(journal.Record{Event: journal.StepStarted, Host: host, Step: 1, Name: "kube.drain"})
	r.add(journal.Record{Event: journal.StepWaiting, Host: host, Step: 1, Note: reason})
}

func (r *rehearsal) finish(host string) {
	r.add(journal.Record{Event: journal.StepFinished, Host: host, Step: 1, Name: "kube.drain", Result: journal.Changed})
	r.add(journal.Record{Event: journal.StepFinished, Host: host, Step: 2, Name: "host.reboot", Result: journal.Changed, Note: host + ": back"})
	r.add(journal.Record{Event: journal.HostFinished, Host: host, Result: journal.Changed})
}

func (r *rehearsal) pass(d time.Duration) {
	r.now = r.now.Add(d)
	r.Tick(r.now)
}

func (r *rehearsal) want(t *testing.T, rows ...string) {
	t.Helper()
	if diff := cmp.Diff(strings.Join(rows, "\n"), strings.TrimRight(strings.Join(r.rows, "\n"), "\n")); diff != "" {
		t.Errorf("the terminal (-want +got):\n%s", diff)
	}
}

func TestTheFooterStaysBelowAndLeavesNothingBehind(t *testing.T) {
	r := newRehearsal(2, 80, 24, false)
	r.drain("w1", "")
	r.drain("w2", "budget default/web allows 0 disruptions")
	r.pass(12 * time.Second)
	r.finish("w1")
	fmt.Fprintln(r.screen.Above(r.terminal), "a log line")
	r.pass(time.Minute)
	kept := []string{
		"Run r1: update",
		"02:00:12  w1  kube.drain changed (12.0s)",
		"02:00:12  w1  host.reboot changed (0.0s): back",
		"02:00:12  w1  done in 12.0s (roll: 1 of 2)",
		"a log line",
	}
	r.want(t, append(kept, "",
		"  w2  1m12s  kube.drain  budget default/web allows 0 disruptions",
		"[########--------] 1/2 hosts done, 1m12s, about 4m left")...)
	r.Close()
	r.want(t, kept...)
}

func TestTheFooterFitsAnyTerminal(t *testing.T) {
	for _, size := range [][2]int{{80, 24}, {40, 10}, {12, 4}, {2, 2}, {200, 100}} {
		for _, color := range []bool{false, true} {
			r := newRehearsal(50, size[0], size[1], color)
			for i := range 30 {
				r.drain(fmt.Sprint("w", i+1), "\x1b[2J"+strings.Repeat("予算 allows\tnone\n", 30))
			}
			r.pass(time.Second)
			footer := r.rows[1:]
			if len(footer) > size[1] {
				t.Errorf("%v: the footer has %d rows", size, len(footer))
			}
			for _, row := range footer {
				if ansi.StringWidth(row) >= size[0] {
					t.Errorf("%v: too wide: %q", size, row)
				}
			}
			if raw := r.raw.String(); strings.Contains(raw, "\x1b[2J") || !color && strings.Contains(raw, ansi.ResetStyle) {
				t.Errorf("%v: stray control codes in %q", size, raw)
			}
		}
	}
}

func TestHostsWithoutARowAreCounted(t *testing.T) {
	r := newRehearsal(9, 40, 8, false)
	for i := range 6 {
		r.drain(fmt.Sprint("w", 6-i), "")
		r.pass(time.Second)
	}
	r.want(t, "Run r1: update", "",
		"  w6     6s  kube.drain",
		"  w5     5s  kube.drain",
		"  and 4 more: 4 at kube.drain",
		"0/9 hosts done, 6s, about 4m left")
}

func TestAJobInTheBackgroundPrintsPlainLines(t *testing.T) {
	r := newRehearsal(1, 0, 0, false)
	r.drain("w1", "budget default/web allows 0 disruptions")
	r.pass(patience)
	r.pass(patience)
	r.want(t, "Run r1: update", "02:00:03  w1  kube.drain is waiting: budget default/web allows 0 disruptions")
}

func TestTheSummaryOfAFailure(t *testing.T) {
	r := newRehearsal(3, 60, 24, false)
	for _, warning := range []string{"the API will pause", "w1 came back on an old kernel"} {
		r.add(journal.Record{Event: journal.Warning, Note: warning})
	}
	r.finish("w1")
	r.add(journal.Record{Event: journal.StepFinished, Host: "w2", Step: 1, Name: "kube.drain", Result: journal.Failed,
		Error: "gave up after 10m on pod default/web-1: budget default/web allows 0 disruptions", Output: "one\ntwo\n"})
	r.add(journal.Record{Event: journal.HostFinished, Host: "w2", Result: journal.Failed})
	r.now = r.now.Add(10 * time.Minute)
	r.add(journal.Record{Event: journal.RunFinished, Result: journal.Failed})
	var got strings.Builder
	WriteSummary(&got, Style{Width: 60}, Ending{
		Run: "r1", History: r.history, Plan: r.board.plan, Cordoned: []string{"w2"}, Flags: " --config c", Foretold: []string{"the API will pause"},
	})
	const want = `
Failed: kube.drain on w2, in state roll
  gave up after 10m on pod default/web-1: budget default/web
    allows 0 disruptions
  | one
  | two
Warning: w1 came back on an old kernel

Failed after 10m0s.
  finished:     w1
  not finished: w2 (failed at kube.drain)
  still to do:  w3
Still cordoned by this run: w2
  Such a node takes no new pods until it is put back.
The pre-checks gave 1 warning; see above.

To see the whole output:
  orchd show r1 --config c
To give up:
  orchd abort r1 --config c
To continue, once the cause is mended:
  orchd resume r1 --config c
`
	if diff := cmp.Diff(want, got.String()); diff != "" {
		t.Error(diff)
	}
}
