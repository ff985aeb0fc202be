package runner

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"orchd/cmd/orchd/internal/notify"
	"orchd/engine/journal"
	"orchd/engine/state"
)

// rediscoverTimeout bounds a look at the hosts after a run.
const rediscoverTimeout = time.Minute

// notifiers tell others of a call's run. Any of them may be missing.
type notifiers struct {
	orchestration string
	events        *notify.Events
	webhook       *notify.Webhook
	// writing is the textfile, at the start of the run.
	writing sync.WaitGroup
}

// withNotifiers returns an observer that never blocks, and that passes each record to the notifiers and to show.
func (e *execution) withNotifiers(show func(journal.Record)) func(journal.Record) {
	to := e.notifiers
	if wanted := e.config.Notify.Events; e.kube != nil && e.plan != nil && !e.inputs.Diagnosed && (wanted == nil || *wanted) {
		to.events = notify.NewEvents(e.run, e.plan, e.kube.PostEvent)
	}
	e.openWebhook()
	return func(r journal.Record) {
		show(r)
		e.history.Add(r)
		if to.events != nil {
			to.events.Record(r, e.history)
		}
		if to.webhook != nil {
			to.webhook.Record(r, e.history)
		}
		if r.Event == journal.RunStarted || r.Event == journal.RunResumed {
			to.writing.Go(func() { e.writeTextfile(nil) })
		}
	}
}

func (w *workspace) openWebhook() {
	if w.notifiers.webhook == nil && w.config != nil && w.config.Notify.Webhook != nil {
		url, endpoint := w.config.Notify.Webhook.Target()
		w.notifiers.webhook = notify.NewWebhook(w.outcome.Run, url, endpoint)
	}
}

// closeNotifiers may wait, so nothing must be locked any more. err is how the call ended, as publicError gives it.
func (w *workspace) closeNotifiers(err error) {
	to := w.notifiers
	if failure, ok := errors.AsType[*Error](err); ok && failure.Kind == Busy && to.webhook == nil {
		if _, triesAgain := w.front.(Keeper); triesAgain {
			err = nil
		}
	}
	// Whoever attends sees for themselves why a run does not begin.
	if failure, ok := errors.AsType[*Error](err); ok && failure.Kind != Interrupted && (to.webhook != nil || !w.front.Attended()) {
		if w.openWebhook(); to.webhook != nil {
			to.webhook.Abandon(to.orchestration, failure.Kind.Result(), failure.Message)
		}
	}
	warn := func(lost error) {
		if lost != nil {
			w.warn(lost.Error())
		}
	}
	if to.events != nil {
		warn(to.events.Close())
	}
	if to.webhook != nil {
		warn(to.webhook.Close())
	}
	to.events, to.webhook = nil, nil
}

// refreshTextfile records how a run ended, and then looks at the hosts as `orchd status` does.
func (w *workspace) refreshTextfile(ctx context.Context) {
	w.notifiers.writing.Wait()
	if !w.writeTextfile(nil) || ctx.Err() != nil {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, rediscoverTimeout)
	defer cancel()
	now := *w // The pillar may have changed since the run began, and the run keeps its own masker.
	hosts, err := now.managedHosts(ctx, &job{})
	if err != nil {
		w.warn(now.masker.Mask(fmt.Sprintf("the textfile keeps its old figures for the nodes: %v", err)))
	} else {
		w.writeTextfile(hosts)
	}
}

// writeTextfile takes all the hosts, or else nil.
func (w *workspace) writeTextfile(hosts []*state.Host) (written bool) {
	path := string(w.config.Notify.Textfile)
	if path == "" {
		return false
	}
	err := notify.WriteTextfile(path, w.lastRun(), hosts, time.Now())
	if err != nil {
		w.warn(fmt.Sprintf("the textfile %s was not written: %v", path, err))
	}
	return err == nil
}

// lastRun also counts a run that was refused.
func (w *workspace) lastRun() *notify.LastRun {
	if run, found := currentRun(w.allRuns); found {
		return &notify.LastRun{Status: run.status(), History: run.history}
	}
	return nil
}
