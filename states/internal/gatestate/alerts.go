package gatestate

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"orchd/states/site"
)

const mostAlertsNamed = 5

type alertsGate struct {
	Access access               `yaml:",inline"`
	Match  map[string][]pattern `yaml:"match" doc:"An alert counts only if each of these labels fits one of its patterns; by default every alert counts."`
	Ignore map[string][]pattern `yaml:"ignore" doc:"An alert does not count if any of these labels fits one of its patterns."`
}

func (g *alertsGate) Vet() error {
	for _, labels := range []map[string][]pattern{g.Match, g.Ignore} {
		for label, patterns := range labels {
			if len(patterns) == 0 {
				return fmt.Errorf("the label %s has no pattern", label)
			}
		}
	}
	return g.Access.vet()
}

func (g *alertsGate) String() string { return "alerts at " + g.Access.URL.String() }

func (g *alertsGate) read(ctx context.Context, _ *site.Site) (map[string]string, error) {
	alerts, err := g.fetch(ctx)
	if err != nil {
		return nil, fmt.Errorf("it cannot be read: %w", err)
	}
	var firing []string
	for _, a := range alerts {
		if a.State == "firing" && g.counts(a.Labels) {
			firing = append(firing, a.Labels["alertname"])
		}
	}
	slices.Sort(firing)
	switch firing = slices.Compact(firing); {
	case len(firing) > mostAlertsNamed:
		return nil, fmt.Errorf("firing: %s and %d more", strings.Join(firing[:mostAlertsNamed], ", "), len(firing)-mostAlertsNamed)
	case len(firing) > 0:
		return nil, fmt.Errorf("firing: %s", strings.Join(firing, ", "))
	}
	return nil, nil
}

func (g *alertsGate) counts(labels map[string]string) bool {
	fits := func(label string, patterns []pattern) bool {
		return slices.ContainsFunc(patterns, func(p pattern) bool { return p.whole.MatchString(labels[label]) })
	}
	for label, patterns := range g.Match {
		if !fits(label, patterns) {
			return false
		}
	}
	for label, patterns := range g.Ignore {
		if fits(label, patterns) {
			return false
		}
	}
	return true
}

// A pattern is a regular expression for a whole value, as after =~ in PromQL.
type pattern struct{ whole *regexp.Regexp }

func (p *pattern) UnmarshalText(text []byte) (err error) {
	if _, err := regexp.Compile(string(text)); err != nil {
		return err
	}
	p.whole, err = regexp.Compile("^(?s:" + string(text) + ")$")
	return err
}
