package server

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"testing"

	"orchd/cmd/orchd/internal/view"
	"orchd/engine/journal"
	"orchd/engine/store"
)

func (r *rig) storedRun(id string) store.Run {
	r.t.Helper()
	run, err := r.server.runs.Get(id)
	r.must(err)
	return run
}

// readEvents reads up to the first event of that kind, and fails unless they follow the one called after without a gap.
func readEvents(t *testing.T, stream io.Reader, after int, until journal.Event) (last int) {
	t.Helper()
	id := ""
	for lines := bufio.NewScanner(stream); lines.Scan(); {
		switch name, value, _ := strings.Cut(lines.Text(), ": "); name {
		case "id":
			id = value
		case "data":
			var event view.Event
			if after++; json.Unmarshal([]byte(value), &event) != nil || event.Seq != after || id != fmt.Sprint(after) || event.Run == "" || event.Memo != nil {
				t.Fatalf("event %d has the id %s and is %s", after, id, value)
			}
			if event.Event == until {
				return after
			}
		}
	}
	t.Fatalf("the stream ended after event %d, without %s", after, until)
	return 0
}

func TestEventsComeLiveAndGoOnFromTheLastOne(t *testing.T) {
	r := newRig(t, plainHosts(2), "")
	events := "GET /api/v1/runs/" + r.held("").Run + "/events"
	first := r.open(watcher, events, "")
	seen := readEvents(t, first.Body, 0, journal.StepApplying)
	first.Body.Close()
	if kind := first.Header.Get("Content-Type"); kind != "text/event-stream" {
		t.Errorf("the type is %s", kind)
	}

	second := r.open(watcher, events, "", "Last-Event-ID", fmt.Sprint(seen))
	defer second.Body.Close()
	r.remove("hold")
	seen = readEvents(t, second.Body, seen, journal.RunFinished)
	r.await("the streams' end", func() bool { return r.server.streams.count() == 0 })
	r.do(watcher, events, "", "Last-Event-ID", fmt.Sprint(seen)).is(204)
	r.do(watcher, events, "", "Last-Event-ID", "-1").is(400)
}

func TestAViewerWhoStopsReadingHoldsUpNobody(t *testing.T) {
	r := newRig(t, plainHosts(1), "")
	done := r.finishes(r.ask("note", "").ID, "ok")
	// Far more than the sockets' buffers take.
	writer, _, err := journal.Open(r.storedRun(done.Run).Journal())
	r.must(err)
	defer writer.Close()
	for range 24 {
		r.must(writer.Append(done.Created, []journal.Record{{Event: journal.StepFinished, State: "note", Output: strings.Repeat("x", 1<<20)}}))
	}
	events := "GET /api/v1/runs/" + done.Run + "/events"
	stalled := r.open(watcher, events, "")
	defer stalled.Body.Close()
	if got := r.do(watcher, events, ""); len(got.body) < 24<<20 {
		t.Errorf("the other viewer got %d bytes", len(got.body))
	}
	r.finishes(r.ask("note", "").ID, "ok")
}
