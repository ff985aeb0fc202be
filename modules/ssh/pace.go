package ssh

import (
	"context"
	"errors"
	"strings"
	"sync"
	"time"
)

const (
	// `ufw limit` rejects the sixth connection in 30 s. limitedGap stays below that, with one to spare.
	limitedGap = 8 * time.Second
	// A rejected connection counts twice there, so only gaps of over 10 s end a lock-out.
	// It looks like a closed port, so one that has lasted suspectAfter is taken for one.
	lockedOutGap = 11 * time.Second
	suspectAfter = 30 * time.Second

	// pingTimeout is how long DisconnectIfSilent waits for a sign of life.
	pingTimeout = 500 * time.Millisecond
)

// loginGaps keep sshd's PerSourcePenalties, of 5 s a refused login, below the 15 s at which it shuts a client out.
var loginGaps = []time.Duration{0, 2 * time.Second, 5 * time.Second}

// A reception is how a host met a dial that failed.
type reception int

const (
	// unnoticed: nothing arrived, so nothing is held against orchd.
	unnoticed reception = iota
	turnedAway
	loginRefused
)

func receptionOf(err error) reception {
	// A jump host and a ProxyCommand give only the text.
	if errors.Is(err, errDropped) || strings.Contains(strings.ToLower(err.Error()), "connection refused") {
		return turnedAway
	}
	return unnoticed
}

// A pace spaces the dials to one host after a failure, so that its defences do not shut orchd out.
type pace struct {
	mu sync.Mutex
	// limited says that the host's firewall counts connections.
	limited bool
	// since is when the host began to turn dials away; logins counts those that it refused since.
	since  time.Time
	logins int
	next   time.Time
	cause  error
}

// wait returns once the next dial is due. If ctx ends first, it returns the last dial's error.
func (p *pace) wait(ctx context.Context) error {
	p.mu.Lock()
	gap, cause := time.Until(p.next), p.cause
	p.mu.Unlock()
	if gap > 0 && !pause(ctx, gap) {
		return cause
	}
	return nil
}

func (p *pace) isLimited() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.limited
}

// note takes in the outcome of a dial.
func (p *pace) note(err error, met reception) {
	p.mu.Lock()
	defer p.mu.Unlock()
	now := time.Now()
	if err == nil || met == unnoticed {
		p.since, p.logins = time.Time{}, 0
	} else if p.since.IsZero() {
		p.since = now
	}
	var gap time.Duration
	if err != nil && met == loginRefused {
		gap = loginGaps[min(p.logins, len(loginGaps)-1)]
		p.logins++
	}
	// Even a dial to a dark host may wait in a router, and arrive with the others when the host is up.
	if err != nil && p.limited {
		gap = limitedGap
	}
	if !p.since.IsZero() && now.Sub(p.since) > suspectAfter {
		gap = lockedOutGap
	}
	p.next, p.cause = now.Add(gap), err
}

// DialSparingly says that the host's firewall shuts out whoever connects often, as `ufw limit` does.
func (h *Host) DialSparingly() {
	h.pace.mu.Lock()
	defer h.pace.mu.Unlock()
	h.pace.limited = true
}

// DisconnectIfSilent drops the connection unless it answers at once. Unlike Disconnect, it costs a host that is up no new login.
func (h *Host) DisconnectIfSilent(ctx context.Context) {
	h.pool.mu.Lock()
	c := h.shared
	h.pool.mu.Unlock()
	if c == nil {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, pingTimeout)
	defer cancel()
	if _, err := interruptibly(ctx, c.ping, func(bool) {}); err != nil {
		c.close()
	}
}

// ping fails only if no answer comes: a refusal is one.
func (c *connection) ping() (granted bool, err error) {
	granted, _, err = c.client.SendRequest("keepalive@openssh.com", true, nil)
	return granted, err
}
