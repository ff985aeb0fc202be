package view

import (
	"fmt"
	"strings"
)

// A Rescue is a diagnosis over SSH, with its route.
type Rescue struct {
	// Works says that etcd has its quorum, and that an API server is ready.
	Works    bool     `json:"works"`
	Findings []string `json:"findings"`
	Route    []string `json:"route"`
	Loses    []string `json:"loses"`
	Undo     string   `json:"undo,omitempty"`
	Refusals []string `json:"refusals"`
}

// String has no newline at its end.
func (r *Rescue) String() string {
	var parts []string
	add := func(title string, lines ...string) {
		if len(lines) > 0 {
			parts = append(parts, title+"\n"+indent(strings.Join(lines, "\n"), "  "))
		}
	}
	add("What is wrong", r.Findings...)
	add("Why orchd stops", r.Refusals...)
	if len(r.Route) > 0 {
		steps := make([]string, len(r.Route))
		for i, step := range r.Route {
			steps[i] = fmt.Sprintf("%d. %s", i+1, step)
		}
		add("The route", steps...)
		if add("What it loses", r.Loses...); len(r.Loses) == 0 {
			add("What it loses", "Nothing.")
		}
		add("How to undo it", r.Undo)
	} else if len(r.Refusals) == 0 && r.Works {
		parts = append(parts, "The cluster works: etcd has its quorum, and an API server is ready. There is nothing to rescue.")
	}
	return strings.Join(parts, "\n\n")
}

// SetRescue takes nil for a plan without one.
func (o *Outline) SetRescue(r *Rescue) {
	if o.Rescue = r; r == nil {
		return
	}
	if o.Refusals = append(o.Refusals, r.Refusals...); len(r.Route) == 0 {
		o.States = []OutlineState{}
	}
}

// NewOutageStatus is that of a cluster whose API does not answer. found may be nil.
func NewOutageStatus(cause string, found *Rescue) Status {
	const remedy = "orchd rescue"
	status := NewStatus(nil, nil)
	status.Problems = append(status.Problems, Problem{Kind: "api", Message: cause, Remedy: remedy})
	if found != nil {
		for _, finding := range found.Findings {
			status.Problems = append(status.Problems, Problem{Kind: "outage", Message: finding, Remedy: remedy})
		}
	}
	return status
}
