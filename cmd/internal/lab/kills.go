//go:build e2e

package lab

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"time"
)

const shortestLife, longestLife = 2 * time.Second, 12 * time.Second

// OrchdUnderKills runs orchd, kills it every 2 to 12 s and resumes it each time, until it ends by itself.
// It fails the test unless that end is exit 0, and returns the number of kills.
func (l *Lab) OrchdUnderKills(seed uint64, args ...string) (kills int) {
	l.t.Helper()
	return l.underKills(seed, func(int) (shortest, longest time.Duration) { return shortestLife, longestLife }, args)
}

// OrchdUnderSlowKills is for a job of many minutes, whose pre-checks alone take half of one.
func (l *Lab) OrchdUnderSlowKills(seed uint64, args ...string) (kills int) {
	l.t.Helper()
	return l.underKills(seed, func(int) (shortest, longest time.Duration) { return shortestLife, 5 * longestLife }, args)
}

// OrchdUnderQuickKills is for a job of seconds: its first life is a few tenths of a second, and each is longer than the last.
func (l *Lab) OrchdUnderQuickKills(seed uint64, args ...string) (kills int) {
	l.t.Helper()
	const step = 150 * time.Millisecond
	return l.underKills(seed, func(kills int) (shortest, longest time.Duration) {
		return time.Duration(kills+1) * step, time.Duration(kills+1) * step * 2
	}, args)
}

func (l *Lab) underKills(seed uint64, life func(kills int) (shortest, longest time.Duration), args []string) (kills int) {
	l.t.Helper()
	random := rand.New(rand.NewPCG(seed, 0))
	earlier, deadline := l.storedRuns(), time.Now().Add(l.RunLimit)
	for ; time.Now().Before(deadline); kills++ {
		// A run that was killed before it was stored has left nothing to resume.
		if l.storedRuns() > earlier {
			args = []string{"resume"}
		}
		shortest, longest := life(kills)
		p := l.Start(args...)
		select {
		case <-p.Ended():
		case <-time.After(shortest + time.Duration(random.Int64N(int64(longest-shortest)))):
			p.Signal(os.Kill)
		}
		switch result := p.Wait(); result.Exit {
		case 0:
			l.t.Logf("orchd was killed %d times", kills)
			return kills
		case -1:
		default:
			l.t.Fatalf("after %d kills orchd exited with %d", kills, result.Exit)
		}
	}
	l.t.Fatalf("orchd has not finished after %s and %d kills", l.RunLimit, kills)
	return kills
}

func (l *Lab) storedRuns() int {
	inputs, err := filepath.Glob(filepath.Join(l.StateDir, "runs", "[0-9]*", "inputs.json"))
	l.must(err)
	return len(inputs)
}

// LoseAdminNode throws the state folder away, so that the next orchd starts as on another machine.
func (l *Lab) LoseAdminNode() {
	l.t.Helper()
	l.must(os.RemoveAll(l.StateDir))
}
