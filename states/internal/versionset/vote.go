package versionset

import (
	"maps"
	"slices"

	"orchd/engine/state"
	"orchd/modules/host"
)

// A peerage is the hosts that should get the same versions from one step.
type peerage struct {
	group, step, platform string
	// lateSources sets apart the hosts that were resolved late, by what they had then.
	lateSources string
}

func peerageOf(h *state.Host, step string, o offer) peerage {
	p := peerage{group: h.Group, step: step, platform: o.Platform}
	if !o.Late.IsZero() {
		p.lateSources = o.Sources
	}
	return p
}

// vote gives each package the version that most of the peers were offered, and in a tie the one that got there first.
// Among late ones the earliest offer wins, since a canary may have it already. The caller must not change the map.
func (s *Set) vote(among peerage) (map[string]string, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if agreed := s.agreed[among]; agreed != nil {
		return agreed, nil
	}
	offers, err := s.offers(among)
	if err != nil {
		return nil, err
	}
	slices.SortStableFunc(offers, func(a, b offer) int { return a.Late.Compare(b.Late) })
	agreed, votes := map[string]string{}, map[host.Package]int{}
	for _, offered := range offers {
		for name, version := range offered.Versions {
			p, leader := host.Package{Name: name, Version: version}, host.Package{Name: name, Version: agreed[name]}
			if votes[p]++; leader.Version == "" || offered.Late.IsZero() && votes[p] > votes[leader] {
				agreed[name] = version
			}
		}
	}
	s.agreed[among] = agreed
	return agreed, nil
}

func (s *Set) offers(among peerage) (offers []offer, err error) {
	for _, h := range s.hosts {
		if h.Group != among.group {
			continue
		}
		r, err := s.read(h)
		if err != nil {
			return nil, err
		}
		if offered, noted := r.Steps[among.step]; noted && peerageOf(h, among.step, offered) == among {
			offers = append(offers, offered)
		}
	}
	return offers, nil
}

// admit adds to a vote that is over the packages of which only a newcomer knows.
func (s *Set) admit(among peerage, newcomer offer) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if agreed := s.agreed[among]; agreed != nil {
		s.agreed[among] = overlaid(newcomer.Versions, agreed)
	}
}

func overlaid(below, above map[string]string) map[string]string {
	both := map[string]string{}
	maps.Copy(both, below)
	maps.Copy(both, above)
	return both
}
