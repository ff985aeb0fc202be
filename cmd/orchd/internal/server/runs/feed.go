package runs

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	"orchd/cmd/orchd/internal/view"
	"orchd/engine/journal"
	"orchd/engine/store"
)

const (
	// Interval is how often a feed looks at its journal, however many follow it.
	Interval = 200 * time.Millisecond
	// keptFor is how long a feed that nobody asks for stays in memory, and mostFeeds how many may.
	keptFor   = time.Minute
	mostFeeds = 16
)

// A Feed follows one journal. Each record is parsed and encoded once, and all readers share the result.
type Feed struct {
	run store.Run
	// asked belongs to the Index's lock.
	asked time.Time

	mu     sync.Mutex
	looked time.Time
	live   bool
	damage error
	content
	drawing drawing
}

type content struct {
	file    os.FileInfo
	size    int64
	history *journal.History
	// events only grows, so a part of it may be read without the lock. starts says where each event begins.
	events []byte
	starts []int
}

// Feed returns the feed of a run. Callers ask for it anew each time, which keeps it in memory.
func (x *Index) Feed(run store.Run) *Feed {
	x.mu.Lock()
	defer x.mu.Unlock()
	var oldest *Feed
	for id, feed := range x.feeds {
		if time.Since(feed.asked) > keptFor {
			delete(x.feeds, id)
		} else if oldest == nil || feed.asked.Before(oldest.asked) {
			oldest = feed
		}
	}
	if x.feeds[run.ID] == nil {
		if len(x.feeds) >= mostFeeds {
			delete(x.feeds, oldest.run.ID)
		}
		x.feeds[run.ID] = &Feed{run: run, content: content{history: &journal.History{}}}
	}
	x.feeds[run.ID].asked = time.Now()
	return x.feeds[run.ID]
}

// A Batch is some events, ready to be sent.
type Batch struct {
	// Text is in the form of server-sent events. It must not be changed.
	Text []byte
	// Last is the number of the journal's last event.
	Last int
	// Ended says that no more will follow, unless somebody resumes or aborts the run.
	Ended bool
}

// After returns the events that follow the one with that number.
func (f *Feed) After(seen int) Batch {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.look()
	batch := Batch{Last: len(f.starts), Ended: f.damage != nil || f.history.Result != "" && !f.live}
	if seen < len(f.starts) {
		batch.Text = f.events[f.starts[seen]:]
	}
	return batch
}

func (f *Feed) look() {
	// An end is never taken on trust: the run may have been resumed this instant.
	if f.live && time.Since(f.looked) < Interval/2 {
		return
	}
	// In this order a run that ends meanwhile does not look killed.
	f.live = f.run.Live()
	f.damage = f.read()
	f.live, f.looked = f.live || f.run.Live(), time.Now()
}

func (f *Feed) read() error {
	file, err := os.Open(f.run.Journal())
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	if !os.SameFile(info, f.file) || info.Size() < f.size { // An abort replaces a damaged journal.
		f.content = content{file: info, history: &journal.History{}}
	}
	data, err := io.ReadAll(io.NewSectionReader(file, f.size, info.Size()-f.size))
	if err != nil {
		return err
	}
	records, size, err := journal.ParseAfter(data, len(f.starts))
	f.size += int64(size)
	var line bytes.Buffer
	encoder := view.NewEvents(&line, f.run.ID, f.history)
	for _, record := range records {
		f.history.Add(record)
		line.Reset()
		encoder.Record(record)
		f.starts = append(f.starts, len(f.events))
		f.events = fmt.Appendf(f.events, "id: %d\ndata: %s\n", record.Seq, line.Bytes())
	}
	return err
}

func (f *Feed) status() string {
	switch {
	case f.damage != nil:
		return view.StatusDamaged
	case f.history.Result != "":
		return string(f.history.Result)
	case f.live:
		return view.StatusRunning
	}
	return view.StatusKilled
}
