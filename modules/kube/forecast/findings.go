package forecast

import (
	"fmt"
	"strings"
)

// Findings are what drains would meet. Each is a sentence, with its remedy.
type Findings struct {
	Blockers, Warnings []string
	// Blocked maps each Node that cannot be drained to its first blocker.
	Blocked map[string]string
	// SurgeUnchecked says that a blocker recommends a surge, which the Deployments, had they been read, might rule out.
	SurgeUnchecked bool
}

// mostNamed is how many pods one finding names.
const mostNamed = 20

// A topic is what is said of some pods. It has an owner where each workload needs a remedy of its own.
type topic struct {
	text  string
	owner owner
}

// A tally gives each topic one sentence, however many pods it has.
type tally struct {
	topics []topic
	pods   map[topic][]*pod
}

func (t *tally) add(about topic, pods ...*pod) {
	if t.pods == nil {
		t.pods = map[topic][]*pod{}
	}
	if t.pods[about] == nil {
		t.topics = append(t.topics, about)
	}
	t.pods[about] = append(t.pods[about], pods...)
}

func (t *tally) sentences() (sentences []string) {
	for _, about := range t.topics {
		sentences = append(sentences, sentence(about.text, t.pods[about]))
	}
	return sentences
}

func sentence(text string, pods []*pod) string {
	var names []string
	for _, p := range pods[:min(len(pods), mostNamed)] {
		names = append(names, fmt.Sprintf("%s on %s", p.name, p.node))
	}
	if len(pods) > mostNamed {
		names = append(names, fmt.Sprintf("%d more", len(pods)-mostNamed))
	}
	if last := len(names) - 1; last > 0 {
		return fmt.Sprintf("each of the pods %s and %s %s", strings.Join(names[:last], ", "), names[last], text)
	}
	return fmt.Sprintf("pod %s %s", names[0], text)
}
