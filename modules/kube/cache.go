package kube

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"
)

// ErrStale says that the cache has lost touch with the API. It mends itself, so it is worth asking again.
var ErrStale = errors.New("orchd's view of the cluster is out of date")

// A cache follows the cluster's Nodes, pods and budgets, from its first use until Close.
// It trails the API a little even at best. So it serves to choose and to wait, and never
// as the last check before something that cannot be undone.
type cache struct {
	start, offer sync.Once
	stop         context.CancelFunc
	changes      nodeChanges

	mu        sync.RWMutex
	cluster   clusterView
	links     []*link
	foresight foresight
	// relinked is closed and replaced whenever a link changes.
	relinked chan struct{}
}

// A link is how one resource's watch stands. With neither up nor err, it is being made.
type link struct {
	up   bool
	err  error
	lost time.Time
}

// cached hands the cached cluster to use, which must be quick and must change nothing. What use
// finds there is never modified, and may be kept; the view itself and its maps may not.
// The call waits for the first lists. While a watch is broken it fails with ErrStale instead.
func (c *Client) cached(ctx context.Context, use func(*clusterView)) error {
	c.cache.start.Do(c.startCache)
	for {
		retry, err := c.cache.read(use)
		if retry == nil {
			return err
		}
		select {
		case <-retry:
		case <-ctx.Done():
			return fmt.Errorf("%w: %w", ErrStale, ctx.Err())
		}
	}
}

// WatchIfAllowed starts the cache for work on more than a few Nodes, unless ToWatch is denied. The work can do without, by listing more.
// Only the first call counts.
func (c *Client) WatchIfAllowed(ctx context.Context, nodes func() int) {
	c.cache.offer.Do(func() {
		if c.cache.running() || nodes() <= fewNodes {
			return
		}
		if denied, err := c.Denied(ctx, ToWatch); err == nil && len(denied) == 0 {
			c.cache.start.Do(c.startCache)
		}
	})
}

// running reports whether the cache has been started.
func (c *cache) running() bool {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.links != nil
}

// read returns a channel to wait on, if it is too early to tell.
func (c *cache) read(use func(*clusterView)) (retry <-chan struct{}, err error) {
	c.mu.RLock()
	defer c.mu.RUnlock()
	if c.links == nil {
		return nil, ErrStale
	}
	for _, l := range c.links {
		if l.err != nil {
			return nil, fmt.Errorf("%w since %s: %w", ErrStale, l.lost.Format(time.TimeOnly), l.err)
		}
		if !l.up {
			retry = c.relinked
		}
	}
	if retry == nil {
		use(&c.cluster)
	}
	return retry, nil
}

func (c *Client) startCache() {
	ctx, stop := context.WithCancel(context.Background())
	nodes, pods, budgets := c.nodeFeed(), c.podFeed(), c.budgetFeed()
	c.cache.mu.Lock()
	defer c.cache.mu.Unlock()
	c.cache.stop, c.cache.relinked = stop, make(chan struct{})
	c.cache.links = []*link{&nodes.link, &pods.link, &budgets.link}
	go nodes.follow(ctx)
	go pods.follow(ctx)
	go budgets.follow(ctx)
}

// Close ends the watches of the cache, if it was used.
func (c *Client) Close() {
	c.cache.start.Do(func() {})
	if c.cache.stop != nil {
		c.cache.stop()
	}
}

func (c *cache) change(edit func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	edit()
	c.cluster.changes++
}

func (c *cache) relink(l *link, up bool, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if l.up || l.lost.IsZero() {
		l.lost = time.Now()
	}
	l.up, l.err = up, err
	close(c.relinked)
	c.relinked = make(chan struct{})
}
