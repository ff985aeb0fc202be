//go:build e2e

package lab

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"
)

// A call is one request for web's page, by the Service's name, from the client on a node.
type call struct {
	from    string
	began   time.Time
	outcome string
}

// ExpectLostCalls says that the test does harm that may cost calls to web. Crash and Cut say so themselves.
func (l *Lab) ExpectLostCalls() { l.losesCalls = true }

func (l *Lab) callsSince(start time.Time) (calls []call, err error) {
	files, err := os.ReadDir(l.Path("calls"))
	if err != nil {
		return nil, err
	}
	for _, file := range files {
		data, err := os.ReadFile(l.Path("calls/" + file.Name()))
		if err != nil {
			return nil, err
		}
		for line := range strings.Lines(string(data)) {
			line, whole := strings.CutSuffix(line, "\n")
			if !whole {
				break
			}
			stamp, outcome, _ := strings.Cut(line, " ")
			milliseconds, err := strconv.ParseInt(stamp, 10, 64)
			if err != nil {
				return nil, fmt.Errorf("calls/%s has the line %q", file.Name(), line)
			}
			if began := time.UnixMilli(milliseconds); began.After(start) {
				calls = append(calls, call{file.Name(), began, outcome})
			}
		}
	}
	slices.SortFunc(calls, func(a, b call) int { return a.began.Compare(b.began) })
	return calls, nil
}

// A roster names the nodes that were in service at one look.
type roster struct {
	at    time.Time
	nodes []string
}

// counts reports whether a call came from a node in service. No application runs on any other.
func (j *judge) counts(c call) bool {
	next, _ := slices.BinarySearchFunc(j.rosters, c.began, func(r roster, t time.Time) int { return r.at.Compare(t) })
	neighbours := j.rosters[max(next-1, 0):min(next+1, len(j.rosters))]
	return !slices.ContainsFunc(neighbours, func(r roster) bool { return !slices.Contains(r.nodes, c.from) })
}

// judgeCalls runs once, at the end of a watch.
func (w *Watcher) judgeCalls() {
	calls, err := w.lab.callsSince(w.began)
	if err != nil {
		w.judge.complain("the calls to web cannot be read: %v", err)
		return
	}
	calls = slices.DeleteFunc(calls, func(c call) bool { return !w.judge.counts(c) })
	lost := slices.DeleteFunc(slices.Clone(calls), func(c call) bool { return c.outcome == "ok" })
	w.lab.t.Logf("%d of %d calls to web failed", len(lost), len(calls))
	switch {
	case len(calls) == 0 && time.Since(w.began) > flapLimit:
		w.judge.complain("nothing called web")
	case len(lost) > 0 && !w.lab.losesCalls:
		first := lost[0]
		w.judge.complain("%d calls to web failed, the first from %s at %s: %s", len(lost), first.from, first.began.Format(time.TimeOnly), first.outcome)
	}
}
