package forecast

// claims are the disruptions that the Nodes in flight have yet to take. They last from choice to choice,
// since adding them up anew each time would cost the square of a roll's size.
type claims struct {
	byBudget map[*budget]int
	byNode   map[string]*claim
}

// A claim is one Node's part of them.
type claim struct {
	// shares are what it was worked out from.
	shares []share
	// unsteady says that it also depends on how its budgets stand.
	unsteady bool
	budgets  []*budget
}

func newClaims() *claims {
	return &claims{byBudget: map[*budget]int{}, byNode: map[string]*claim{}}
}

// renew makes the Node's claim, or brings it up to date.
func (all *claims) renew(c Cluster, node string) {
	shares := c.sharesOn(node)
	if known := all.byNode[node]; known != nil && !known.unsteady && sameShares(known.shares, shares) {
		return
	}
	all.drop(node)
	made := &claim{shares: shares}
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
	}
	all.byNode[node] = made
}

// sameShares relies on sharesOn, which returns the same slice until the pods or the set of budgets change.
func sameShares(a, b []share) bool { return len(a) == len(b) && (len(a) == 0 || &a[0] == &b[0]) }

func (all *claims) drop(node string) {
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
