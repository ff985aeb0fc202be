package ssh

import (
	"context"
	"errors"
	"fmt"
)

type passwordSource struct{ user, file string }

// A trial lets one host at a time try a password until one has taken it. Hosts often share an
// account, which a few failures lock.
type trial struct {
	// turn guards the other fields.
	turn    semaphore
	proven  bool
	failure error
}

// try calls start, which gives sudo the password, unless that has already failed on another host.
// It decides before sudo runs, since a prompt that goes unanswered counts as a failure too.
func (p *passwords) try(ctx context.Context, c *connection, start func() (*shell, error)) (*shell, error) {
	source := passwordSource{c.user, c.host.login.SudoPasswordFile}
	if source.file != "" {
		if _, err := p.get(source.user, source.file); err != nil {
			return nil, err
		}
	}
	t := p.trials.get(source, func() *trial { return &trial{turn: make(semaphore, 1)} })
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
	t.proven = err == nil
	switch {
	case errors.Is(err, errWrongPassword):
		t.failure = fmt.Errorf("%w of %s on %s, so it was not tried here", errWrongPassword, c.user, c.host.query.Name)
	case errors.Is(err, errNoPassword):
		t.failure = err
	}
	return s, err
}
