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
	random := rand.New(rand.NewPCG(seed, 0))
	earlier, deadline := l.storedRuns(), time.Now().Add(runLimit)
	for ; time.Now().Before(deadline); kills++ {
		// A run that was killed before it was stored has left nothing to resume.
		if l.storedRuns() > earlier {
			args = []string{"resume"}
		}
		p := l.Start(args...)
		select {
		case <-p.Ended():
		case <-time.After(shortestLife + time.Duration(random.Int64N(int64(longestLife-shortestLife)))):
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
	l.t.Fatalf("orchd has not finished after %s and %d kills", runLimit, kills)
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
