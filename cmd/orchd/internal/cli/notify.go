package cli

import (
	"context"
	"fmt"
	"sync"
	"time"

	"orchd/cmd/orchd/internal/config"
	"orchd/cmd/orchd/internal/notify"
	"orchd/engine/journal"
	"orchd/engine/state"
)

// resurveyTimeout bounds the look at the hosts that follows a run, for the textfile.
const resurveyTimeout = time.Minute

// An audience is who hears of this invocation's run. Any part may be missing.
type audience struct {
	// settings are known once the config is.
	settings      config.Notify
	orchestration string
	events        *notify.Events
	webhook       *notify.Webhook
	// writing is the textfile, at the start of the run.
	writing sync.WaitGroup
}

// withAudience returns an observer that never blocks, and that passes each record to the audience and to show.
func (e *execution) withAudience(show func(journal.Record)) func(journal.Record) {
	to := &e.audience
	if wanted := to.settings.Events; e.kube != nil && e.plan != nil && (wanted == nil || *wanted) {
		to.events = notify.NewEvents(e.run, e.plan, e.kube.PostEvent)
	}
	to.openWebhook(e.past.ID)
	history := readRun(e.past.Run).history // The display's own may lag.
	return func(r journal.Record) {
		show(r)
		history.Add(r)
		if to.events != nil {
			to.events.Record(r, history)
		}
		if to.webhook != nil {
			to.webhook.Record(r, history)
		}
		if r.Event == journal.RunStarted || r.Event == journal.RunResumed {
			to.writing.Go(func() { e.writeTextfile(nil) })
		}
	}
}

func (to *audience) openWebhook(run string) {
	if to.webhook == nil && to.settings.Webhook != nil {
		url, endpoint := to.settings.Webhook.Target()
		to.webhook = notify.NewWebhook(run, url, endpoint)
	}
}

// dismissAudience comes last, with nothing locked any more, since it may wait. err is how the command ended.
func (a *app) dismissAudience(err error) {
	to := &a.audience
	// On a terminal, the operator sees why a run does not begin.
	if err != nil && !isSilent(err) && codeOf(err) != exitInterrupted && (to.webhook != nil || !a.interactive()) {
		if to.openWebhook(a.runID); to.webhook != nil {
			to.webhook.Abandon(to.orchestration, codeOf(err).result(), a.masker.Mask(err.Error()))
		}
	}
	warn := func(lost error) {
		if lost != nil {
			a.warn(lost.Error())
		}
	}
	if to.events != nil {
		warn(to.events.Close())
	}
	if to.webhook != nil {
		warn(to.webhook.Close())
	}
}

// refreshTextfile records how a run ended, and then looks at the hosts as `orchd status` does.
func (w *workspace) refreshTextfile(ctx context.Context) {
	w.audience.writing.Wait()
	if !w.writeTextfile(nil) || ctx.Err() != nil {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, resurveyTimeout)
	defer cancel()
	masker := w.masker
	hosts, err := w.survey(ctx, &request{})
	if err != nil {
		w.warn(masker.Mask(fmt.Sprintf("the textfile keeps its old figures for the nodes: %v", err)))
	} else {
		w.writeTextfile(hosts)
	}
	w.masker = masker // The pillar may have changed since the run began.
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

// lastRun, unlike clusterRuns, counts a run that was refused.
func (w *workspace) lastRun() *notify.LastRun {
	runs, _ := w.store.Runs() // There is no folder before the first run.
	for _, run := range runs {
		if cluster, err := run.Cluster(); err != nil || cluster.ID == w.cluster.ID {
			past := readRun(run)
			return &notify.LastRun{Status: past.status(), History: past.history}
		}
	}
	return nil
}
