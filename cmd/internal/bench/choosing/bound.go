package main

import (
	"math"
	"time"

	"orchd/cmd/internal/sandbox/kubesim"
)

// ceiling is how many nodes batch=auto may take at once, and the size of the baseline's batches.
const ceiling = workers / 5

// zonedBound is a time that no roll can beat which sends one node first, then never has two
// zones out, and keeps to the ceiling and the budgets. docs/forecast.md derives it.
func zonedBound(apps []kubesim.App) time.Duration {
	best := time.Duration(math.MaxInt64)
	for canary := range workers {
		total := nodeTime
		for zone := range zones {
			// A budget can recover while another zone has its turn, but coming back to this one costs a nodeTime.
			total += boundFor(apps, nodeTime, func(worker int) bool { return zoneOf(worker) == zone && worker != canary })
		}
		best = min(best, total)
	}
	return best
}

// flatBound is that of a roll with no canary and no regard for zones.
func flatBound(apps []kubesim.App) time.Duration {
	return boundFor(apps, math.MaxInt64, func(int) bool { return true })
}

func boundFor(apps []kubesim.App, longestHold time.Duration, rolled func(worker int) bool) time.Duration {
	members := map[string]bool{}
	for i := range workers {
		if rolled(i) {
			members[workerName(i)] = true
		}
	}
	bound := rounds(len(members), ceiling) * nodeTime
	for _, app := range apps {
		pods := 0
		for _, node := range app.Nodes {
			if members[node] {
				pods++
			}
		}
		if app.MaxUnavailable == 0 || pods == 0 {
			continue
		}
		held := app.StartsIn
		if app.Pinned {
			held += nodeTime
		}
		bound = max(bound, (rounds(pods, app.MaxUnavailable)-1)*min(held, longestHold)+nodeTime)
	}
	return bound
}

func rounds(items, atOnce int) time.Duration { return time.Duration((items + atOnce - 1) / atOnce) }
