package engine

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"orchd/engine/internal/sched"
	"orchd/engine/journal"
)

// A loop is the one goroutine that touches the machine and the journal.
type loop struct {
	*Driver
	machine *sched.Machine
	writer  *journal.Writer
	// refusal, if set, ends the run before it begins.
	refusal string

	inbox chan message
	// done is closed when nobody reads the inbox any more.
	done chan struct{}
	// notes are records that do not come from the machine.
	notes []journal.Record
	// working holds the means to cancel each task's effect that is under way.
	working map[sched.TaskID]cancels
	// deadlines holds the end of each task that has a timeout.
	deadlines map[sched.TaskID]time.Time
	// stalls holds the states that have hosts waiting and none in flight.
	stalls map[int]*stall
	// easing holds the means to stop watching each state's last ruling.
	easing map[int]context.CancelFunc
	ahead  *lookahead
}

// cancels cut short a whole effect, or only the pause before it.
type cancels struct{ all, pause context.CancelFunc }

// A message holds an event for the machine, or else a record for people.
type message struct {
	event sched.Event
	note  journal.Record
	// ended is the task whose effect the event answers, if there is one.
	ended *sched.TaskID
}

func newLoop(d *Driver, machine *sched.Machine, writer *journal.Writer) *loop {
	return &loop{
		Driver: d, machine: machine, writer: writer,
		inbox: make(chan message, 1024), done: make(chan struct{}),
		working: map[sched.TaskID]cancels{}, deadlines: map[sched.TaskID]time.Time{}, stalls: map[int]*stall{},
		easing: map[int]context.CancelFunc{}, ahead: newLookahead(d.Plan),
	}
}

func (l *loop) run(ctx context.Context) (journal.Result, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer l.ahead.stop()
	defer close(l.done)
	for _, warning := range l.Warnings {
		l.notes = append(l.notes, journal.Record{Event: journal.Warning, Note: warning})
	}
	interrupt := l.Interrupt
	overtaken := cmp.Or(l.Overtaken, context.Background())
	defer context.AfterFunc(overtaken, cancel)()
	for {
		if overtaken.Err() != nil {
			return l.giveWay()
		}
		if err := l.flush(ctx); err != nil {
			l.awaitWork()
			return "", fmt.Errorf("no new work was started, because the journal cannot be written: %w", err)
		}
		if l.refusal != "" {
			return l.finish(ctx, journal.Refused)
		}
		if result := l.machine.Result(); result != "" {
			return l.finish(ctx, result)
		}
		if l.Suspend != nil && len(l.working) == 0 {
			if err := l.Suspend(); err != nil {
				return "", err
			}
		}
		select {
		case <-overtaken.Done():
		case <-interrupt:
			interrupt = nil
			l.machine.Handle(sched.Interrupt{})
		case reason := <-l.Pause:
			l.machine.Handle(sched.Pause{Reason: reason})
		case m := <-l.inbox:
			l.receive(m)
		}
		// All that has arrived meanwhile shares one write and one sync.
		for range len(l.inbox) {
			l.receive(<-l.inbox)
		}
	}
}

func (l *loop) receive(m message) {
	l.forget(m)
	if m.event == nil {
		l.notes = append(l.notes, m.note)
		return
	}
	l.machine.Handle(m.event)
}

func (l *loop) forget(m message) {
	if m.ended != nil {
		l.working[*m.ended].all()
		delete(l.working, *m.ended)
	}
}

// flush records what the machine has decided, and only then acts on it.
func (l *loop) flush(ctx context.Context) error {
	out := l.machine.Take()
	records := slices.Concat(l.notes, out.Records)
	if len(out.Records) > 0 && out.Records[0].Event == journal.RunStarted {
		records = slices.Concat(out.Records, l.notes)
	}
	l.notes = nil
	if err := l.write(records, out.Durable); err != nil {
		return err
	}
	for _, effect := range out.Effects {
		l.launch(ctx, effect)
	}
	l.lookAhead(ctx, out.Records)
	return nil
}

func (l *loop) write(records []journal.Record, durable bool) error {
	for i := range records {
		l.maskRecord(&records[i])
	}
	if err := l.writer.Append(time.Now(), records); err != nil {
		return err
	}
	if durable {
		if err := l.writer.Sync(); err != nil {
			return err
		}
	}
	if l.Observe != nil {
		for _, record := range records {
			l.Observe(record)
		}
	}
	return nil
}

func (d *Driver) maskRecord(r *journal.Record) {
	r.Name, r.Note, r.Output, r.Error = d.mask(r.Name), d.mask(r.Note), d.mask(r.Output), d.mask(r.Error)
	args := r.Args
	r.Args = nil
	for _, arg := range args {
		r.Args = append(r.Args, d.mask(arg))
	}
}

func (d *Driver) mask(text string) string {
	if d.Mask == nil || text == "" {
		return text
	}
	return d.Mask(text)
}

// awaitWork lets the effects under way end by themselves, since cancelling one would kill its script.
func (l *loop) awaitWork() {
	for len(l.working) > 0 {
		l.forget(<-l.inbox)
	}
}

func (l *loop) finish(ctx context.Context, result journal.Result) (journal.Result, error) {
	l.ahead.stop()
	var records []journal.Record
	if l.Finish != nil {
		l.Finish(ctx, result, newReporter(journal.Record{}, func(r journal.Record) {
			if r.Event == journal.Warning {
				records = append(records, r)
			}
		}))
	}
	if l.Overtaken != nil && l.Overtaken.Err() != nil {
		return l.giveWay()
	}
	records = append(records, journal.Record{Event: journal.RunFinished, Result: result, Error: l.refusal})
	if err := l.write(records, true); err != nil {
		return "", err
	}
	resumable := result == journal.Failed || result == journal.Interrupted || result == journal.Paused
	if l.Discard != nil && (!resumable || len(l.machine.Unsettled()) == 0) {
		l.Discard(ctx)
	}
	return result, nil
}

func (l *loop) send(m message) {
	select {
	case l.inbox <- m:
	case <-l.done:
	}
}
