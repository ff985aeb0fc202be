package ssh

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"
)

// scoutTimeout keeps a first host that hangs from holding up the others.
const scoutTimeout = 5 * time.Second

type passwordSource struct{ user, file string }

// A trial lets one host at a time try a password until one has taken it. Hosts often share an
// account, which a few failures lock.
type trial struct {
	// scouted says that a first host has set out; asked, that some host has wanted the password.
	scouted, asked atomic.Bool
	// known is closed, by tell, once the first host has asked or done without.
	known chan struct{}
	tell  func()

	// turn guards the fields below.
	turn    semaphore
	proven  bool
	failure error
}

func (p *passwords) trial(c *connection) *trial {
	return p.trials.get(passwordSource{c.user, c.host.login.SudoPasswordFile}, func() *trial {
		known := make(chan struct{})
		return &trial{turn: make(semaphore, 1), known: known, tell: sync.OnceFunc(func() { close(known) })}
	})
}

// checkFile finds an unreadable password file before sudo asks: a prompt that goes unanswered may count as a failure.
func (p *passwords) checkFile(c *connection) (err error) {
	if file := c.host.login.SudoPasswordFile; file != "" {
		_, err = p.get(c.user, file)
	}
	return err
}

// expected reports whether to call try at once. Under sudo-rs, a `sudo -n` that fails counts against the account.
func (p *passwords) expected(ctx context.Context, c *connection) bool {
	if !p.available(c.host.login.SudoPasswordFile) || p.checkFile(c) != nil {
		return false
	}
	t := p.trial(c)
	if !t.scouted.Swap(true) {
		return true
	}
	select {
	case <-t.known:
	case <-ctx.Done():
	case <-time.After(scoutTimeout):
	}
	return t.asked.Load()
}

func (p *passwords) noteAsked(c *connection) {
	c.host.sudoAsks.Store(true)
	t := p.trial(c)
	t.asked.Store(true)
	t.tell()
}

// try calls start, which gives sudo the password if it asks, unless that has already failed on another host.
func (p *passwords) try(ctx context.Context, c *connection, start func() (*shell, error)) (*shell, error) {
	t := p.trial(c)
	defer t.tell()
	if err := p.checkFile(c); err != nil {
		return nil, err
	}
	if err := t.turn.acquire(ctx); err != nil {
		return nil, err
	}
	if t.proven {
		t.turn.release()
		return start()
	}
	defer t.turn.release()
	if t.failure != nil {
		return nil, t.failure
	}
	s, err := start()
	t.proven = err == nil && c.host.sudoAsks.Load()
	switch {
	case errors.Is(err, errWrongPassword):
		t.failure = fmt.Errorf("%w of %s on %s, so it was not tried here", errWrongPassword, c.user, c.host.query.Name)
	case errors.Is(err, errNoPassword):
		t.failure = err
	}
	return s, err
}
