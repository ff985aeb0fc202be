package notify

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"orchd/engine/journal"
	"orchd/engine/pillar"
	"orchd/modules/web"
)

const mostMessages = 3

// A Webhook posts a run's start, its first failure and its finish.
type Webhook struct {
	run     string
	timeout time.Duration
	failed  bool
	outbox  *outbox[message]
}

// NewWebhook starts to send to url, in the way that endpoint says. Close must follow.
func NewWebhook(run string, url web.Secret, endpoint web.Endpoint) *Webhook {
	machine, _ := os.Hostname() // Without it the message says less.
	return &Webhook{run: run, timeout: endpoint.Timeout, outbox: newOutbox(mostMessages, func(ctx context.Context, m message) error {
		m.Machine = machine
		return post(ctx, url, endpoint, m)
	})}
}

func post(ctx context.Context, url web.Secret, endpoint web.Endpoint, m message) (err error) {
	if endpoint.URL, err = url.Read(); err != nil {
		return fmt.Errorf("url_file: %w", err)
	}
	parsed, err := web.ParseURL(endpoint.URL)
	if err != nil {
		return fmt.Errorf("url_file: %w", err)
	}
	m.Text = m.sentence()
	body, err := json.Marshal(m)
	if err != nil {
		return err
	}
	if err = endpoint.Post(ctx, body); err == nil || ctx.Err() != nil {
		return cmp.Or(ctx.Err(), err)
	}
	// With some services the host's name is the credential.
	return errors.New(strings.ReplaceAll(err.Error(), parsed.Hostname(), pillar.Hidden))
}

// Record takes the run's next record, which is in the history already.
func (w *Webhook) Record(r journal.Record, history *journal.History) {
	m := message{Time: r.Time, Run: w.run, Orchestration: history.Name, Args: history.Args}
	switch r.Event {
	case journal.RunStarted, journal.RunResumed:
		m.Event, m.Resumed = eventStart, r.Event == journal.RunResumed
		w.outbox.add(m)
	case journal.StepFinished, journal.StateFinished:
		if r.Result == journal.Failed && !r.Optional {
			w.fail(m, r)
		}
	case journal.RunFinished:
		if r.Result == journal.Failed || r.Result == journal.Refused {
			w.fail(m, r)
		}
		m.Event, m.Result, m.Hosts = eventFinish, r.Result, outcomeOf(history)
		w.outbox.add(m)
	}
}

func (w *Webhook) fail(m message, r journal.Record) {
	if !w.failed {
		w.failed = true
		m.Event, m.State, m.Host, m.Step, m.Error = eventFailure, r.State, r.Host, r.Name, r.Error
		w.outbox.add(m)
	}
}

// Abandon reports a failure that no journal has: the run could not begin, or could not be recorded. why must be masked.
func (w *Webhook) Abandon(orchestration string, result journal.Result, why string) {
	w.fail(message{Time: time.Now().UTC(), Run: w.run, Orchestration: orchestration, Result: result}, journal.Record{Error: why})
}

// Close waits for as long as two requests may take, and says if any message was lost.
func (w *Webhook) Close() error {
	if err := w.outbox.close(time.Now().Add(2 * w.timeout)); err != nil {
		return fmt.Errorf("messages to the webhook: %w", err)
	}
	return nil
}
