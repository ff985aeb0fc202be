package ssh

import (
	"container/list"
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"golang.org/x/crypto/ssh"
)

const (
	// silentKeepalives is how many keepalives may pass in silence before the peer counts as dead.
	silentKeepalives = 4
	maxIdleShells    = 2
)

// A connection is one login. Whoever gets one from a Host must release it.
type connection struct {
	host   *Host
	client *ssh.Client
	wire   *wire
	user   string
	// ctx ends when the connection is closed.
	ctx    context.Context
	cancel context.CancelFunc

	// The pool's mutex guards these.
	descriptors int
	users       int
	idleEntry   *list.Element
	idleShells  []*shell
}

func (c *connection) useLocked() {
	c.users++
	if c.idleEntry != nil {
		c.host.pool.idle.Remove(c.idleEntry)
		c.idleEntry = nil
	}
}

func (c *connection) release() {
	p := c.host.pool
	p.mu.Lock()
	defer p.mu.Unlock()
	if c.users--; c.users > 0 || !p.open[c] {
		return
	}
	if c.host.shared != c {
		c.closeLocked()
		return
	}
	c.idleEntry = p.idle.PushBack(c)
	p.wakeLocked()
}

func (c *connection) close() {
	c.host.pool.mu.Lock()
	defer c.host.pool.mu.Unlock()
	c.closeLocked()
}

func (c *connection) closeLocked() {
	p := c.host.pool
	if !p.open[c] {
		return
	}
	delete(p.open, c)
	if c.idleEntry != nil {
		p.idle.Remove(c.idleEntry)
	}
	if c.host.shared == c {
		c.host.shared = nil
	}
	c.cancel()
	if c.wire != nil {
		c.wire.close()
	}
	p.room += c.descriptors
	p.wakeLocked()
}

// keepAlive closes the connection once it has broken or gone silent. It counts ticks, not
// time, so that a pause of this process does not condemn the peer.
func (c *connection) keepAlive() {
	defer c.close()
	go func() {
		_ = c.client.Wait() // Callers learn the cause from the calls that fail.
		c.close()
	}()
	ticker := time.NewTicker(c.host.pool.keepalive)
	defer ticker.Stop()
	var asking atomic.Bool
	for silent := 0; silent < silentKeepalives; {
		select {
		case <-c.ctx.Done():
			return
		case <-ticker.C:
		}
		if silent++; c.wire.heard.Swap(false) {
			silent = 0
		}
		if asking.CompareAndSwap(false, true) {
			go func() {
				_, _ = c.ping() // Any answer is heard on the wire.
				asking.Store(false)
			}()
		}
	}
	c.wire.silent.Store(true)
}

// explain replaces the end-of-file that a dead peer causes with what happened.
func (c *connection) explain(err error) error {
	if c.wire.silent.Load() {
		return fmt.Errorf("no answer for %v", silentKeepalives*c.host.pool.keepalive)
	}
	return err
}
