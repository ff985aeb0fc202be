package proof

import (
	"context"
	"errors"
	"fmt"
	"path"
	"regexp"
	"strings"
	"time"

	"orchd/engine/state"
)

// wordsTimeout bounds the search for a cause, which goes on when the wait's own time is up.
const wordsTimeout = 10 * time.Second

// UnitWords returns a unit's last log lines under a heading, each on a new line, to be appended to an error. It is "" if there are none.
func (p *Prover) UnitWords(ctx context.Context, h *state.Host, unit string) string {
	if path.Ext(unit) == "" {
		unit += ".service"
	}
	return p.words(ctx, h, "the last log lines of "+unit, map[string]string{"ORCHD_UNIT": unit}, "words")
}

// PodWords does the same with the warnings among a pod's events, and the last log lines of its containers on h.
func (p *Prover) PodWords(ctx context.Context, h *state.Host, namespace, name string) string {
	var events string
	if client, err := p.world.Kube(); err == nil {
		asking, cancel := context.WithTimeout(ctx, wordsTimeout/3)
		defer cancel()
		warnings, _ := client.PodWarnings(asking, namespace, name) // the kubelet's log says much the same
		events = section("its events", strings.Join(warnings, "\n"))
	}
	logs := p.words(ctx, h, "its last log lines", map[string]string{"ORCHD_POD": namespace + "_" + name}, "words")
	if events+logs == "" {
		return p.kubeletOn(ctx, h, "^E.*"+regexp.QuoteMeta(namespace+"/"+name))
	}
	return events + logs
}

func (p *Prover) kubeletOn(ctx context.Context, h *state.Host, pattern string) string {
	return p.words(ctx, h, "what the kubelet says", map[string]string{"ORCHD_UNIT": "kubelet.service", "ORCHD_MATCH": pattern}, "words")
}

func (p *Prover) networkWords(ctx context.Context, h *state.Host) string {
	return p.words(ctx, h, "what holds packets back on "+h.Name, nil, "network")
}

func (p *Prover) words(ctx context.Context, h *state.Host, heading string, env map[string]string, script string) string {
	if h.LoginError != "" {
		return ""
	}
	ctx, cancel := context.WithTimeout(ctx, wordsTimeout)
	defer cancel()
	text, _ := p.run(ctx, h, env, script) // the failure itself is reported anyway
	return section(heading, text)
}

// section keeps lines whole, so that secrets in them can be masked.
func section(heading, text string) string {
	if text = strings.TrimSpace(text); text == "" {
		return ""
	}
	return "\n" + heading + ":\n  " + strings.ReplaceAll(text, "\n", "\n  ")
}

// Explain adds the last words of its cause to the error that ended a wait. It returns nil for nil.
func (e *Exam) Explain(ctx context.Context, err error) error {
	if err == nil || errors.Is(ctx.Err(), context.Canceled) {
		return err
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*wordsTimeout)
	defer cancel()
	f, known := errors.AsType[*fault](err)
	// The wait may have ended on a symptom, or between two crashes.
	if cause := e.cause(ctx); cause != nil && (!known || f.key == "node" || f.key == pathStart) {
		return fmt.Errorf("%w\n%s%s", err, cause.Error(), cause.words(ctx))
	}
	if known && f.words != nil {
		return fmt.Errorf("%w%s", err, f.words(ctx))
	}
	return err
}

// cause returns the kubelet, runtime or component that is down, or was more than once.
func (e *Exam) cause(ctx context.Context) *fault {
	ctx, cancel := context.WithTimeout(ctx, wordsTimeout/2)
	defer cancel()
	if f, down := errors.AsType[*fault](e.checkHost(ctx)); down {
		return f
	}
	for _, c := range e.vitals.components {
		if len(e.deaths[c.name]) > 1 {
			return e.podFault("kube-system", c.pod, fmt.Errorf("%s on %s keeps crashing", c.name, e.host.Name))
		}
	}
	return nil
}
