package server

import (
	"crypto/tls"
	"sync"
	"time"

	"orchd/cmd/orchd/internal/config"
)

// A certificate reads its files again every minute, so that a renewal needs no restart.
type certificate struct {
	files config.TLS

	mu   sync.Mutex
	read time.Time
	pair *tls.Certificate
}

// get keeps to the last good pair while a renewal is half written.
func (c *certificate) get(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if time.Since(c.read) > time.Minute {
		pair, err := tls.LoadX509KeyPair(string(c.files.CertFile), string(c.files.KeyFile))
		if err == nil {
			c.pair = &pair
		} else if c.pair == nil {
			return nil, err
		}
		c.read = time.Now()
	}
	return c.pair, nil
}

// covers may be called on nil.
func (c *certificate) covers(host string) bool {
	if c == nil {
		return false
	}
	pair, err := c.get(nil)
	return err == nil && pair.Leaf.VerifyHostname(host) == nil
}
