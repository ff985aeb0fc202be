package forecast

// pledges are the disruptions that the Nodes in flight have yet to take. They last from choice to choice,
// since adding them up anew each time would cost the square of a roll's size.
type pledges struct {
	byBudget map[*budget]int
	byNode   map[string]*pledge
	// drawn holds every budget that has had a pledge.
	drawn map[*budget]bool
}

// A pledge is one Node's part of them.
type pledge struct {
	// shares are what it was worked out from.
	shares []share
	// unsteady says that it also depends on how its budgets stand.
	unsteady bool
	budgets  []*budget
}

func newPledges() *pledges {
	return &pledges{byBudget: map[*budget]int{}, byNode: map[string]*pledge{}, drawn: map[*budget]bool{}}
}

// renew makes the Node's pledge, or brings it up to date.
func (all *pledges) renew(c Cluster, node string) {
	shares := c.sharesOn(node)
	if known := all.byNode[node]; known != nil && !known.unsteady && sameShares(known.shares, shares) {
		return
	}
	all.drop(node)
	made := &pledge{shares: shares}
	for i := range shares {
		s := &shares[i]
		made.unsteady = made.unsteady || s.ready < len(s.pods)
		for range s.draws() {
			made.budgets = append(made.budgets, s.budget)
		}
		if next := c.afterSwitchover(s); next != nil {
			made.budgets = append(made.budgets, next)
		}
	}
	for _, b := range made.budgets {
		all.byBudget[b]++
		all.drawn[b] = true
	}
	all.byNode[node] = made
}

// sameShares relies on sharesOn, which returns the same slice until the pods or the set of budgets change.
func sameShares(a, b []share) bool { return len(a) == len(b) && (len(a) == 0 || &a[0] == &b[0]) }

func (all *pledges) drop(node string) {
	known := all.byNode[node]
	if known == nil {
		return
	}
	for _, b := range known.budgets {
		if all.byBudget[b]--; all.byBudget[b] == 0 {
			delete(all.byBudget, b)
		}
	}
	delete(all.byNode, node)
}
