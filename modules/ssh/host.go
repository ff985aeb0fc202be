package ssh

import (
	"context"
	"errors"
	"fmt"
	"net"
	"sync/atomic"
	"time"

	"golang.org/x/crypto/ssh"
)

// A Host is a cheap handle; the first use connects.
type Host struct {
	pool *Pool
	hostID
	// sudoAsks says that sudo wants a password here; sudoRefused, that it did not take ours.
	sudoAsks, sudoRefused atomic.Bool
	// refuseNewKeys overrides StrictHostKeyChecking accept-new.
	refuseNewKeys atomic.Bool
	vital         atomic.Bool
	pace          pace

	// The pool's mutex guards these.
	shared  *connection
	dialing *attempt
	// retired is when the pool closed the connection, with a working shell on it, only to make room.
	retired time.Time
}

// An attempt is a dial in progress. Those who wait for it share its failure,
// so that a dead bastion costs one timeout and not one for each host behind it.
type attempt struct {
	done chan struct{}
	err  error
}

// SkipQueues keeps the host's logins from waiting for those to other servers. It is for the few hosts whose silence would be taken for the cluster's.
func (h *Host) SkipQueues() { h.vital.Store(true) }

// skipsQueues also holds for a jump host, since others wait for it.
func (h *Host) skipsQueues() bool { return h.depth > 0 || h.vital.Load() }

// connect returns the host's shared connection, dialling if there is none.
func (h *Host) connect(ctx context.Context) (*connection, error) {
	for {
		h.pool.mu.Lock()
		if c := h.shared; c != nil {
			c.useLocked()
			h.pool.mu.Unlock()
			return c, nil
		}
		current := h.dialing
		if current == nil {
			h.dialing, h.retired = &attempt{done: make(chan struct{})}, time.Time{}
			h.pool.mu.Unlock()
			return h.dialShared(ctx)
		}
		h.pool.mu.Unlock()
		select {
		case <-ctx.Done():
			return nil, h.fail(ErrUnreachable, ctx.Err())
		case <-current.done:
		}
		if current.err != nil {
			return nil, current.err
		}
	}
}

func (h *Host) dialShared(ctx context.Context) (*connection, error) {
	c, err := h.dial(ctx, h.skipsQueues())
	h.pool.mu.Lock()
	defer h.pool.mu.Unlock()
	if h.pool.open[c] {
		h.shared = c
	}
	if !expired(ctx) {
		h.dialing.err = err
	}
	close(h.dialing.done)
	h.dialing = nil
	return c, err
}

// Dial opens a TCP connection from the host. Unlike a bare SSH channel, it honours deadlines.
func (h *Host) Dial(ctx context.Context, address string) (net.Conn, error) {
	c, err := h.connect(ctx)
	if err != nil {
		return nil, err
	}
	return c.tunnel(ctx, address)
}

// tunnel takes over the caller's use of the connection.
func (c *connection) tunnel(ctx context.Context, address string) (net.Conn, error) {
	channel, err := c.client.DialContext(ctx, "tcp", address)
	if err == nil {
		return bridge(channel, c.release), nil
	}
	c.release()
	refusal, refused := errors.AsType[*ssh.OpenChannelError](err)
	switch {
	case refused && (refusal.Reason == ssh.Prohibited || refusal.Reason == ssh.UnknownChannelType):
		return nil, c.host.fail(ErrForwardingRefused, fmt.Errorf("to %s; see AllowTcpForwarding and PermitOpen", address))
	case refused:
		return nil, fmt.Errorf("dial %s from %s: %s", address, c.host.query.Name, refusal.Message)
	case ctx.Err() != nil:
		return nil, fmt.Errorf("dial %s from %s: %w", address, c.host.query.Name, ctx.Err())
	}
	return nil, c.host.fail(ErrConnectionLost, c.explain(err))
}

// BootID is the host's boot ID, as read when the present connection was made; it connects if need be.
func (h *Host) BootID(ctx context.Context) (string, error) {
	s, err := h.shell(ctx)
	if err != nil {
		return "", err
	}
	defer s.release()
	if s.bootID == "" {
		return "", fmt.Errorf("%s: cannot read /proc/sys/kernel/random/boot_id", h.query.Name)
	}
	return s.bootID, nil
}

// CheckLogin proves the host key, the login and sudo. A live connection has done so already,
// and so has one that lately had to make room: a large cluster is not logged in to twice in a row.
func (h *Host) CheckLogin(ctx context.Context) error {
	const lately = 2 * time.Minute
	h.pool.mu.Lock()
	retired := h.retired
	h.pool.mu.Unlock()
	if time.Since(retired) < lately {
		return nil
	}
	_, err := h.BootID(ctx)
	return err
}

// Disconnect drops the connection, so that the next use dials afresh.
func (h *Host) Disconnect() {
	h.pool.mu.Lock()
	defer h.pool.mu.Unlock()
	if h.shared != nil {
		h.shared.closeLocked()
	}
}

// fail names the host and the class of an error.
func (h *Host) fail(class, cause error) error {
	return fmt.Errorf("%s: %w: %w", h.query.Name, class, cause)
}
