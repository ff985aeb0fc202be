package view

import (
	"cmp"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"orchd/engine/journal"
)

// Answers are what the hosts made of one command.
type Answers struct {
	Run    string         `json:"run"`
	Result journal.Result `json:"result"`
	Hosts  []Answer       `json:"hosts"`
}

// An Answer has either a Status, or an Error that says why the command has none.
type Answer struct {
	Host   string `json:"host"`
	Status *int   `json:"status,omitempty"`
	Error  string `json:"error,omitempty"`
	Output string `json:"output"`
}

var exitStatus = regexp.MustCompile(`^exit status (\d+)(: |$)`)

// NewAnswers reads them from a run with one step for each host.
func NewAnswers(e Ending) Answers {
	answers := Answers{Run: e.Run, Result: e.History.Result, Hosts: []Answer{}}
	for s, task := range e.Plan.Tasks {
		answer := Answer{Host: hostName(task), Error: cmp.Or(e.History.Error, "not started")}
		if past := e.History.Task(s.Name, answer.Host); past != nil && len(past.Steps) > 0 {
			step := past.Steps[len(past.Steps)-1]
			answer.Output = step.Output
			if m := exitStatus.FindStringSubmatch(step.Error); m != nil {
				status, _ := strconv.Atoi(m[1]) // digits
				answer.Status, answer.Error = &status, ""
			} else if step.Result.Succeeded() {
				answer.Status, answer.Error = new(0), ""
			} else {
				answer.Error = cmp.Or(about(answer.Host, step.Error), answer.Error)
			}
		}
		answers.Hosts = append(answers.Hosts, answer)
	}
	slices.SortFunc(answers.Hosts, func(a, b Answer) int { return cmp.Compare(a.Host, b.Host) })
	return answers
}

// trouble is empty where the command has succeeded.
func (a Answer) trouble() string {
	if a.Status != nil && *a.Status != 0 {
		return fmt.Sprint("exit status ", *a.Status)
	}
	return a.Error
}

// WriteAnswers prints each different answer once, under all of its hosts. Failures come last, where they are seen.
func WriteAnswers(w io.Writer, style Style, answers Answers) {
	type reply struct{ trouble, output string }
	var replies []reply
	hosts := map[reply][]string{}
	for _, answer := range answers.Hosts {
		r := reply{answer.trouble(), answer.Output}
		if hosts[r] == nil {
			replies = append(replies, r)
		}
		hosts[r] = append(hosts[r], answer.Host)
	}
	slices.SortStableFunc(replies, func(a, b reply) int { return min(len(a.trouble), 1) - min(len(b.trouble), 1) })
	w = style.guard(w)
	for _, r := range replies {
		verdict := style.paint(green, "ok")
		if r.trouble != "" {
			verdict = style.paint(red, oneLine(r.trouble))
		}
		fmt.Fprintf(w, "%s: %s\n", style.paint(bold, strings.Join(hosts[r], ", ")), verdict)
		if r.output != "" {
			fmt.Fprintln(w, indent(r.output, "  "))
		}
	}
}
