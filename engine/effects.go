package engine

import (
	"context"
	"fmt"
	"time"

	"orchd/engine/internal/sched"
	"orchd/engine/journal"
	"orchd/engine/state"
)

func (l *loop) launch(ctx context.Context, effect sched.Effect) {
	switch e := effect.(type) {
	case sched.Check:
		l.work(ctx, e.Work, func(a attempt) sched.Event { return a.check() })
	case sched.Apply:
		l.work(ctx, e.Work, func(a attempt) sched.Event { return a.apply(e) })
	case sched.Release:
		l.work(ctx, e.Work, func(a attempt) sched.Event { return a.release() })
	case sched.Cancel:
		if cancel, working := l.working[e.ID]; working && e.PauseOnly {
			cancel.pause()
		} else if working {
			cancel.all()
		}
	case sched.Admit:
		l.ask(ctx, e)
	case sched.Sleep:
		go func() {
			if sleep(ctx, e.For) == nil {
				l.send(message{event: e.Then})
			}
		}()
	}
}

func (l *loop) work(ctx context.Context, w sched.Work, do func(attempt) sched.Event) {
	ctx, cancel := context.WithCancel(ctx)
	pause, cancelPause := context.WithCancel(ctx)
	l.working[w.ID] = cancels{all: cancel, pause: cancelPause}
	delete(l.stalls, w.ID.State)
	a := attempt{Driver: l.Driver, Work: w, ctx: ctx, pauseEnded: pause.Done(), call: l.call(w, l.reporter(w.Where))}
	if w.Task.Timeout > 0 && !w.Cleanup && !w.Recovery {
		if l.deadlines[w.ID].IsZero() {
			l.deadlines[w.ID] = time.Now().Add(w.Task.Timeout)
		}
		a.taskDeadline = l.deadlines[w.ID]
	}
	start := l.ahead.byHost[w.Task.Host]
	go func() {
		start.await(ctx, a.call)
		l.send(message{event: do(a), ended: &w.ID})
	}()
}

func (d *Driver) call(w sched.Work, reporter state.Reporter) *state.Call {
	key := fmt.Sprintf("%s-%d-%d-%d-%d", d.Run.ID, w.ID.State, w.ID.Task, w.Where.Step, w.Where.Attempt)
	return &state.Call{Run: d.Run, Host: w.Task.Host, Key: key, Memo: w.Memo, Canary: w.Canary, Ending: string(w.Ending), Reporter: reporter}
}

func (l *loop) reporter(where journal.Record) state.Reporter {
	return newReporter(where, func(r journal.Record) { l.send(message{note: r}) })
}
