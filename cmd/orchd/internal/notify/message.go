package notify

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"orchd/engine/journal"
	"orchd/engine/state"
)

const (
	eventStart   = "start"
	eventFailure = "failure"
	eventFinish  = "finish"
)

// A message is the body of a webhook's request. Others parse it, so fields may be added but never changed.
type message struct {
	Event string `json:"event"`
	// Text is what chat services show.
	Text          string         `json:"text"`
	Time          time.Time      `json:"time"`
	Machine       string         `json:"machine"`
	Run           string         `json:"run,omitempty"`
	Orchestration string         `json:"orchestration,omitempty"`
	Args          []string       `json:"args,omitempty"`
	Resumed       bool           `json:"resumed,omitempty"`
	Result        journal.Result `json:"result,omitempty"`

	State string `json:"state,omitempty"`
	Host  string `json:"host,omitempty"`
	Step  string `json:"step,omitempty"`
	Error string `json:"error,omitempty"`

	Hosts *outcome `json:"hosts,omitempty"`
}

// An outcome is what a run did to its hosts. A host may be in several lists.
type outcome struct {
	Changed []string          `json:"changed"`
	Failed  []string          `json:"failed"`
	LeftOut []state.Exclusion `json:"left_out"`
}

func outcomeOf(history *journal.History) *outcome {
	changed, failed := map[string]bool{}, map[string]bool{}
	for _, task := range history.Tasks() {
		if len(changes(task)) > 0 {
			changed[task.Host] = true
		}
		if slices.ContainsFunc(task.Failures(), func(step *journal.StepHistory) bool { return !step.Optional }) {
			failed[task.Host] = true
		}
	}
	names := func(hosts map[string]bool) []string {
		delete(hosts, "") // the admin node
		return append([]string{}, slices.Sorted(maps.Keys(hosts))...)
	}
	return &outcome{names(changed), names(failed), append([]state.Exclusion{}, history.LeftOut...)}
}

// markup is what Slack or Mattermost would take for a link or a mention.
var markup = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;", "@", "@\u200b", "](", "] (")

func (m message) sentence() string {
	what := "started"
	switch {
	case m.Resumed:
		what = "resumed"
	case m.Event == eventFailure && m.Host != "":
		what = fmt.Sprintf("failed at %s on %s: %s", m.Step, m.Host, firstLine(m.Error))
	case m.Event == eventFailure:
		what = "failed: " + cmp.Or(firstLine(m.Error), "no cause is recorded")
	case m.Event == eventFinish:
		what = fmt.Sprintf("finished (%s); hosts changed: %d, failed: %d, left out: %d", m.Result, len(m.Hosts.Changed), len(m.Hosts.Failed), len(m.Hosts.LeftOut))
	}
	subject := strings.Join(strings.Fields("orchd "+m.Orchestration+" "+m.Run), " ")
	return markup.Replace(fmt.Sprintf("%s on %s %s", subject, m.Machine, what))
}
