package gatestate

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"orchd/engine/state"
	"orchd/states/internal/kit"
	"orchd/states/site"
)

func gatesOpenPolicy(s *site.Site) kit.Policy {
	givenUp := &sync.Map{}
	return kit.Policy{
		Name: "gates.open",
		Doc:  "Starts a host only while every gate is open for it, and leaves it out if one stays closed.",
		New:  func() state.Policy { return &gatesOpen{site: s, givenUp: givenUp, Timeout: 30 * time.Minute} },
	}
}

const (
	// rereadAfter spares the services behind gates that are closed. An open gate is never remembered.
	rereadAfter = 3 * time.Second
	// forgetAfter ends a wait in which the gates went unasked, as they do while a window is closed.
	forgetAfter     = time.Minute
	mostReasonsTold = 3
)

type gatesOpen struct {
	Gates   []gate        `yaml:"gates" doc:"What must hold before each host starts."`
	Timeout time.Duration `yaml:"timeout" doc:"How long the gates may keep every host waiting, with none in flight, before those hosts are left out."`

	site *site.Site
	// givenUp holds the names of the gates that have timed out for every host, in any state of the run,
	// so that the later states do not wait for them all over again.
	givenUp *sync.Map
	// closedSpell is the present wait. The engine asks a state's policies one call at a time.
	closedSpell closedSpell
}

// A closedSpell is a time in which the gates let no host start.
type closedSpell struct {
	began, lastRead time.Time
	reason          string
}

// A reading is how one gate stands.
type reading struct {
	name        string
	closedToAll error
	closedFor   map[string]string
}

func (p *gatesOpen) read(ctx context.Context) []reading {
	readings := make([]reading, len(p.Gates))
	var all sync.WaitGroup
	for i := range p.Gates {
		r, gate := &readings[i], p.Gates[i].conditions()[0]
		r.name = fmt.Sprintf("gate %d (%s)", i+1, gate)
		all.Go(func() { r.closedFor, r.closedToAll = gate.read(ctx, p.site) })
	}
	all.Wait()
	return readings
}

// obstacle says which gate is closed for the host, and why. It is empty if all are open.
func obstacle(readings []reading, h *state.Host) string {
	for _, r := range readings {
		if r.closedToAll != nil {
			return fmt.Sprintf("%s is closed: %v", r.name, r.closedToAll)
		}
	}
	for _, r := range readings {
		if why, closed := r.closedFor[h.Name]; closed {
			return fmt.Sprintf("%s is closed: %s", r.name, why)
		}
	}
	return ""
}

func (p *gatesOpen) Admit(ctx context.Context, queue *state.Queue) (state.Ruling, error) {
	if p.Vacant() || len(notBegun(queue.Candidates)) == 0 {
		return state.Ruling{Start: queue.Candidates}, nil
	}
	switch unasked := time.Since(p.closedSpell.lastRead); {
	case unasked < rereadAfter:
		return state.Ruling{Wait: p.closedSpell.reason}, nil
	case unasked > forgetAfter:
		p.closedSpell = closedSpell{}
	}
	readings := p.read(ctx)
	ruling, known := rule(readings, queue.Candidates), p.alreadyGivenUp(readings)
	if len(ruling.Start) > 0 {
		p.closedSpell = closedSpell{}
		return ruling, nil
	}
	now := time.Now()
	// A host in flight may itself be what keeps a gate closed.
	if p.closedSpell.began.IsZero() || len(queue.InFlight) > 0 {
		p.closedSpell.began = now
	}
	p.closedSpell.lastRead, p.closedSpell.reason = now, ruling.Wait
	if len(queue.InFlight) == 0 && (known || now.Sub(p.closedSpell.began) >= p.Timeout) {
		return p.giveUp(readings, queue.Candidates), nil
	}
	return ruling, nil
}

func rule(readings []reading, candidates []*state.Host) (ruling state.Ruling) {
	var reasons []string
	for _, h := range candidates {
		switch why := obstacle(readings, h); {
		case why == "" || h.LeftCordoned():
			ruling.Start = append(ruling.Start, h)
		case len(reasons) < mostReasonsTold && !slices.Contains(reasons, why):
			reasons = append(reasons, why)
		}
	}
	ruling.Wait = strings.Join(reasons, "; ")
	return ruling
}

// alreadyGivenUp reports whether a gate that has timed out is still closed, and forgets those that have opened.
func (p *gatesOpen) alreadyGivenUp(readings []reading) (still bool) {
	for _, r := range readings {
		if r.closedToAll == nil {
			p.givenUp.Delete(r.name)
		} else if _, known := p.givenUp.Load(r.name); known {
			still = true
		}
	}
	return still
}

func (p *gatesOpen) giveUp(readings []reading, hosts []*state.Host) (ruling state.Ruling) {
	p.closedSpell = closedSpell{}
	for _, r := range readings {
		if r.closedToAll != nil {
			p.givenUp.Store(r.name, true)
		}
	}
	for _, h := range hosts {
		reason := fmt.Sprintf("after a wait of %s, %s", p.Timeout, obstacle(readings, h))
		ruling.LeaveOut = append(ruling.LeaveOut, state.Exclusion{Host: h.Name, Reason: reason})
	}
	return ruling
}

func (p *gatesOpen) Vacant() bool { return len(p.Gates) == 0 }

func (p *gatesOpen) Survey(ctx context.Context, hosts []*state.Host) (standings []state.Standing) {
	for _, r := range p.read(ctx) {
		var reasons []string
		if r.closedToAll != nil {
			reasons = append(reasons, r.closedToAll.Error())
		}
		for _, h := range notBegun(hosts) {
			if why, closed := r.closedFor[h.Name]; closed {
				reasons = append(reasons, why)
			}
		}
		if more := len(reasons) - mostReasonsTold; more > 0 {
			reasons = append(reasons[:mostReasonsTold], fmt.Sprintf("and %d more", more))
		}
		standings = append(standings, state.Standing{Subject: r.name, Open: len(reasons) == 0, Detail: strings.Join(reasons, "; ")})
	}
	return standings
}
