//go:build e2e

package ssh

import (
	"fmt"
	"sync"
	"testing"
)

// BenchmarkFiftyHostsTwentyReceipts leaves the logins out of its time.
func BenchmarkFiftyHostsTwentyReceipts(b *testing.B) {
	s := launchOpenSSH(b, "")
	p := s.pool(b, Options{})
	runOnMany(b, p, 50)
	for round := 0; b.Loop(); round++ {
		var hosts sync.WaitGroup
		for i := range 50 {
			hosts.Go(func() {
				for j := range 20 {
					cmd := Command{Script: "true", Receipt: fmt.Sprintf("%d-%d-%d", round, i, j)}
					if _, err := p.Host(Target{Name: fmt.Sprint("node", i)}).Run(b.Context(), cmd); err != nil {
						b.Error(err)
					}
				}
			})
		}
		hosts.Wait()
	}
}
