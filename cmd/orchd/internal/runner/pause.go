package runner

import (
	"context"
	"fmt"
	"os"
	"sync"
	"time"

	"orchd/engine/journal"
	"orchd/engine/store"
	"orchd/modules/kube"
)

const (
	// A run looks this often for a request in its folder, and for one on the Lease.
	folderPauseInterval = 100 * time.Millisecond
	leasePauseInterval  = time.Second
	// pausePatience is how long a run may take to answer.
	pausePatience = 30 * time.Second
)

// Pause asks the cluster's live run, on whichever machine, to start no further host. It returns that run's ID
// once the run has answered, or "" if none is live.
func (r *Runner) Pause(ctx context.Context) (run string, err error) {
	return call(ctx, r, func(w *workspace) (string, error) {
		if err := w.connect(ctx); err != nil {
			return "", err
		}
		machine, _ := os.Hostname() // only for people to read
		reason := "asked on " + machine
		for run := range w.lockingRuns {
			if run.Live() {
				return run.ID, PauseRun(ctx, run.Run, reason)
			}
		}
		if w.kube == nil {
			return "", nil
		}
		holder, err := w.kube.AskPause(ctx, reason)
		if err != nil || holder.Identity == "" {
			return "", withKind(Refused, err)
		}
		return holder.Run, awaitAnswer(ctx, holder.Run+" on "+holder.Machine, func() bool {
			asked, err := w.kube.PauseAsked(ctx)
			return asked == "" && err == nil
		})
	})
}

// PauseRun asks a live run of this state folder to pause, and returns once it has answered.
func PauseRun(ctx context.Context, run store.Run, reason string) error {
	if err := run.AskPause(reason); err != nil {
		return withKind(Failed, err)
	}
	// One that waits for its window finds the request before it starts another host.
	return awaitAnswer(ctx, run.ID, func() bool { return run.PauseAsked() == "" || !run.Live() || run.Waiting() })
}

func awaitAnswer(ctx context.Context, run string, answered func() bool) error {
	for deadline := time.Now().Add(pausePatience); !answered(); {
		if time.Now().After(deadline) {
			return withKind(Failed, fmt.Errorf("run %s has not answered within %s, so it may still start hosts: "+
				"its process may be dead or frozen, or of a release that cannot pause", run, pausePatience))
		}
		select {
		case <-time.After(2 * folderPauseInterval):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

// A pauseWatch carries requests to the driver, and answers them once the pause is on record.
type pauseWatch struct {
	requests chan string
	// pausing is closed by the driver's record.
	pausing  chan struct{}
	recorded sync.Once
}

// watchForPause looks for requests until stop is called.
func (e *execution) watchForPause(ctx context.Context) (watch *pauseWatch, stop func()) {
	watch = &pauseWatch{requests: make(chan string, 1), pausing: make(chan struct{})}
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	var watching sync.WaitGroup
	watching.Go(func() { watch.relay(ctx, folderPauseInterval, e.stored.PauseAsked, e.stored.AnswerPause) })
	watching.Go(func() {
		var lease *kube.Lease
		watch.relay(ctx, leasePauseInterval, func() (reason string) {
			if lease = e.locks.heldLease.Load(); lease != nil {
				reason, _ = e.kube.PauseAsked(ctx) // The next look tries again.
			}
			return reason
		}, func() { _ = lease.AnswerPause(ctx) }) // Whoever asked gives up, and says so.
	})
	return watch, func() {
		cancel()
		watching.Wait()
		e.stored.AnswerPause()
	}
}

func (p *pauseWatch) relay(ctx context.Context, interval time.Duration, asked func() string, answer func()) {
	for {
		select {
		case <-time.After(interval):
		case <-ctx.Done():
			return
		}
		reason := asked()
		if reason == "" {
			continue
		}
		select {
		case p.requests <- reason:
		default: // one is on its way
		}
		select {
		case <-p.pausing:
			answer()
		case <-ctx.Done():
		}
	}
}

func (p *pauseWatch) observe(r journal.Record) {
	if r.Event == journal.RunPausing || r.Event == journal.RunAborting {
		p.recorded.Do(func() { close(p.pausing) })
	}
}
