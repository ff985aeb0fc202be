package forecast

import (
	"fmt"
	"slices"
	"strings"
)

// A share is the pods of one Node that have the same budgets.
type share struct {
	*budget
	// rivals are the pods' other budgets. The eviction API refuses a pod that has any.
	rivals []*budget
	pods   []*pod
	// ready counts the pods that are, and primaryOf names the CloudNativePG cluster if they are its primary.
	// Every choice asks for both.
	ready     int
	primaryOf string
}

func (c Cluster) sharesOn(node string) []share {
	l := c.Pods.on(node)
	if l.edition == c.Budgets.edition {
		return l.shares
	}
	l.edition, l.shares = c.Budgets.edition, nil
	for _, p := range l.pods {
		if !p.asksBudgets() {
			continue
		}
		budgets := c.Budgets.covering(p)
		if len(budgets) == 0 {
			continue
		}
		i := slices.IndexFunc(l.shares, func(s share) bool { return s.budget == budgets[0] && slices.Equal(s.rivals, budgets[1:]) })
		if i < 0 {
			i, l.shares = len(l.shares), append(l.shares, share{budget: budgets[0], rivals: budgets[1:], primaryOf: primaryOf(p, budgets[0])})
		}
		s := &l.shares[i]
		if s.pods = append(s.pods, p); p.ready {
			s.ready++
		}
	}
	return l.shares
}

func (s *share) drawsOn(p *pod) bool { return p.ready || !WaivesUnready(&s.spec, &s.status) }

// draws is how many disruptions the share takes from its budget.
func (s *share) draws() int {
	if s.ready < len(s.pods) && WaivesUnready(&s.spec, &s.status) {
		return s.ready
	}
	return len(s.pods)
}

// stalls returns the pods that would use up so many disruptions for as long as the Node is
// cordoned, if the drain needs more than those.
func (s *share) stalls(disruptions int, unseated unseated) []*pod {
	if s.draws() <= disruptions || s.Name == rookBudget {
		return nil
	}
	// A spread strands only the pods that go last, and the very last holds up no other.
	stuck := s.stuck(unseated)
	last := slices.ContainsFunc(stuck, func(p *pod) bool { return unseated[p] == skewed })
	if len(stuck) > disruptions || len(stuck) == disruptions && !last {
		return stuck
	}
	return nil
}

// stuck returns the pods that draw on the budget and that nothing would replace.
func (s *share) stuck(unseated unseated) []*pod {
	return slices.DeleteFunc(slices.Clone(s.pods), func(p *pod) bool { return !s.drawsOn(p) || !unseated.strands(p) && p.owner.kind != "" })
}

// overlap says why pods with rival budgets cannot be evicted, and whether that will pass.
func (s *share) overlap() (reason string, temporary bool) {
	var names []string
	for _, b := range append([]*budget{s.budget}, s.rivals...) {
		if b.temporary() {
			return b.whyTemporary(), true
		}
		names = append(names, b.String())
	}
	return fmt.Sprintf("budgets %s overlap, and the eviction API refuses a pod that has more than one; narrow their selectors",
		strings.Join(names, " and ")), false
}
