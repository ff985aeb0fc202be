package gatestate

import (
	"context"
	"strings"
	"time"

	"orchd/engine/state"
	"orchd/states/internal/kit"
)

func windowsOpenPolicy() kit.Policy {
	return kit.Policy{
		Name: "windows.open",
		Doc:  "Starts hosts only within a maintenance window. Outside one it leaves them out, or waits for the next.",
		New:  func() state.Policy { return &windowsOpen{} },
	}
}

const momentLayout = "Mon 2 Jan 15:04 MST"

type windowsOpen struct {
	Windows []window `yaml:"windows" doc:"When hosts may start. With none, they may at any time."`
	Wait    bool     `yaml:"wait" doc:"Wait for the next window, and do not leave the hosts out."`
}

// closedUntil returns when the next window opens, or the zero time while hosts may start.
func (p *windowsOpen) closedUntil(now time.Time) time.Time {
	if p.Vacant() {
		return time.Time{}
	}
	if next := nextSpan(p.Windows, now); next.opens.After(now) {
		return next.opens
	}
	return time.Time{}
}

func (p *windowsOpen) Admit(_ context.Context, queue *state.Queue) (state.Ruling, error) {
	opens := p.closedUntil(time.Now())
	if opens.IsZero() {
		return state.Ruling{Start: queue.Candidates}, nil
	}
	ruling := state.Ruling{Start: underWay(queue.Candidates)}
	reason := "the window is closed until " + opens.Format(momentLayout)
	if p.Wait {
		ruling.Wait = reason
		return ruling, nil
	}
	for _, h := range notBegun(queue.Waiting) {
		ruling.LeaveOut = append(ruling.LeaveOut, state.Exclusion{Host: h.Name, Reason: reason})
	}
	return ruling, nil
}

func (p *windowsOpen) PostponedUntil(hosts []*state.Host) time.Time {
	if !p.Wait || len(underWay(hosts)) > 0 {
		return time.Time{}
	}
	return p.closedUntil(time.Now())
}

func (p *windowsOpen) Vacant() bool { return len(p.Windows) == 0 }

func (p *windowsOpen) Survey(context.Context, []*state.Host) []state.Standing {
	names := make([]string, len(p.Windows))
	for i := range p.Windows {
		names[i] = p.Windows[i].String()
	}
	now := time.Now()
	next := nextSpan(p.Windows, now)
	standing := state.Standing{Subject: "window " + strings.Join(names, " or "), Open: !next.opens.After(now)}
	switch opens := "opens " + next.opens.Format(momentLayout); {
	case standing.Open && next.closes.Sub(now) > 8*day:
		standing.Detail = "never closes"
	case standing.Open:
		standing.Detail = "closes " + next.closes.Format(momentLayout)
	case p.Wait:
		standing.Detail = opens + "; a run waits until then"
	default:
		standing.Detail = opens + "; until then a run starts no host"
	}
	return []state.Standing{standing}
}
