package versionset

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"orchd/engine/state"
	"orchd/modules/abridge"
	"orchd/modules/host"
)

// mostRounds bounds the search, each round of which bars one more version of a package.
const mostRounds = 12

var (
	// ErrUnknown says that the Set has no say: the step was not resolved, or the host has had other sources since.
	ErrUnknown = errors.New("no versions were resolved for the host's present sources")
	// ErrWithdrawn matches the error for a version that the host was offered, and is no longer.
	ErrWithdrawn = errors.New("no longer offered")
)

// A Confined is a Transaction that brings in only versions of the Set.
type Confined struct {
	host.Transaction
	host.Resolution
	// Warnings say in what the host will differ from its peers.
	Warnings []string
}

// Confine bars what is not in the Set until the solver wants nothing else. It never forces a version, so the host's own pins hold.
// It does not refresh the index.
func (s *Set) Confine(ctx context.Context, r host.Runner, h *state.Host, step string, t host.Transaction) (Confined, error) {
	own, agreed, err := s.versions(ctx, r, h, step)
	if err != nil {
		return Confined{}, err
	}
	c, err := search(ctx, r, t, agreed)
	// An upgrade can leave a package as it is, but an install cannot do without one.
	if ownFirst := overlaid(agreed, own); err != nil && len(t.Install) > 0 && !maps.Equal(ownFirst, agreed) {
		agreed = ownFirst
		c, err = search(ctx, r, t, agreed)
		c.Warnings = []string{"it cannot have the versions of the rest of its group, and gets " + abridge.Join(c.Packages, ", ")}
	}
	if err == nil {
		err = c.findMissing(own, agreed)
	}
	if err == nil {
		err = c.findBehind(ctx, r, own, agreed)
	}
	return c, err
}

func search(ctx context.Context, r host.Runner, t host.Transaction, allowed map[string]string) (c Confined, err error) {
	c.Transaction, c.Staged = t, true
	for range mostRounds {
		if c.Resolution, err = c.Resolve(ctx, r, false); err != nil {
			return c, c.explain(err)
		}
		strangers := slices.DeleteFunc(slices.Clone(c.Packages), func(p host.Package) bool { return allowed[p.Name] == p.Version })
		if len(strangers) == 0 {
			return c, nil
		}
		c.Barred = append(c.Barred, strangers...)
	}
	return c, fmt.Errorf("the package manager keeps choosing versions other than this run's, such as %s", c.Barred[len(c.Barred)-1])
}

// versions returns those that the host was offered, and those that it may get.
func (s *Set) versions(ctx context.Context, r host.Runner, h *state.Host, step string) (own, agreed map[string]string, err error) {
	record, err := s.read(h)
	if err != nil {
		return nil, nil, err
	}
	offered, noted := record.Steps[step]
	if !noted {
		return nil, nil, ErrUnknown
	}
	if sources, err := host.Sources(ctx, r); err != nil {
		return nil, nil, err
	} else if sources != offered.Sources {
		return nil, nil, ErrUnknown
	}
	agreed, err = s.vote(peerageOf(h, step, offered))
	return offered.Versions, agreed, err
}

func (c *Confined) explain(err error) error {
	if len(c.Barred) == 0 {
		return err
	}
	return fmt.Errorf("without %s, which this run does not install: %w", abridge.Join(c.Barred, ", "), err)
}

func (c *Confined) brings(name string) bool {
	return slices.ContainsFunc(c.Packages, func(p host.Package) bool { return p.Name == name })
}

func (c *Confined) bars(name string) bool {
	return slices.ContainsFunc(c.Barred, func(p host.Package) bool { return p.Name == name })
}

// findMissing looks at the packages that the host was offered, and of which it can now have only versions that are barred.
func (c *Confined) findMissing(own, agreed map[string]string) error {
	var heldBack []string
	for _, name := range slices.Sorted(maps.Keys(own)) {
		switch {
		case c.brings(name) || !c.bars(name):
		case own[name] != agreed[name]:
			heldBack = append(heldBack, fmt.Sprintf("%s (offered %s here, %s elsewhere)", name, own[name], agreed[name]))
		default:
			return fmt.Errorf("%s %s, which this run installs, is %w; a new run takes the newer version, and proves it on its canary", name, own[name], ErrWithdrawn)
		}
	}
	if len(heldBack) > 0 {
		c.Warnings = append(c.Warnings, "held back, since the rest of its group gets another version: "+abridge.Join(heldBack, ", "))
	}
	return nil
}

// findBehind looks at the group's packages that the host is not offered at all. It warns of those that it has in another version.
func (c *Confined) findBehind(ctx context.Context, r host.Runner, own, agreed map[string]string) error {
	var asked []host.Package
	for _, name := range slices.Sorted(maps.Keys(agreed)) {
		if !c.brings(name) && (own[name] == "" || !c.bars(name)) {
			bare, _, _ := strings.Cut(name, ":") // less apt's architecture
			asked = append(asked, host.Package{Name: bare}, host.Package{Name: bare, Version: agreed[name]})
		}
	}
	if len(asked) == 0 {
		return nil
	}
	lacking, err := host.Missing(ctx, r, asked)
	behind := slices.DeleteFunc(slices.Clone(lacking), func(p host.Package) bool { return slices.Contains(lacking, host.Package{Name: p.Name}) })
	if len(behind) > 0 {
		c.Warnings = append(c.Warnings, "it keeps other versions than this run's, since it is not offered "+abridge.Join(behind, ", "))
	}
	return err
}
