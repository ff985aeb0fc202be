package login

import (
	"net/netip"
	"sync"
	"time"

	"golang.org/x/time/rate"
)

// An address may fail ten times at once, and then once in six seconds.
const (
	failureBurst    = 10
	FailureInterval = 6 * time.Second
	mostAddresses   = 10_000
)

// A Limiter counts failed logins by address. The zero value is ready.
type Limiter struct {
	mu       sync.Mutex
	limiters map[netip.Prefix]*rate.Limiter
}

// Fail notes a failure, and reports whether the address is still within its limit.
func (l *Limiter) Fail(address string) bool { return l.of(address).Allow() }

// Spent reports whether the next failure would be beyond the limit.
func (l *Limiter) Spent(address string) bool { return l.of(address).Tokens() < 1 }

func (l *Limiter) of(address string) *rate.Limiter {
	ip, _ := netip.ParseAddr(address) // All that are none share one limit.
	// One machine often has a whole /64.
	network, _ := ip.Unmap().Prefix(min(64, ip.Unmap().BitLen()))
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.limiters == nil || len(l.limiters) > mostAddresses {
		l.limiters = map[netip.Prefix]*rate.Limiter{}
	}
	if l.limiters[network] == nil {
		l.limiters[network] = rate.NewLimiter(rate.Every(FailureInterval), failureBurst)
	}
	return l.limiters[network]
}
