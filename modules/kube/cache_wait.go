package kube

import (
	"context"
	"sync"
	"time"
)

// longestSkip is how long the cache alone is believed that a wait must go on.
const longestSkip = 5 * time.Second

// peek is cached for callers that can do without: it neither starts the cache nor waits for it.
func (c *cache) peek(ask func(*clusterView) bool) (answer bool) {
	_, _ = c.read(func(v *clusterView) { answer = ask(v) }) // without a current view the answer is no
	return answer
}

// pollNode is Poll for something about one Node. Where the cache runs, it spares the looks that
// futile foresees to fail, and looks as soon as that changes. Only a look can end the wait.
func (c *Client) pollNode(
	ctx context.Context, node string, waiting func(string), look func(context.Context) error, futile func(*clusterView) bool,
) error {
	return poll(ctx, waiting, look, func() (waited bool) {
		for began := time.Now(); time.Since(began) < longestSkip && ctx.Err() == nil; waited = true {
			changed := c.cache.changes.next(node)
			if !c.cache.peek(futile) {
				break
			}
			select {
			case <-changed:
			case <-time.After(shortestPause): // budgets and broken watches notify nobody
			case <-ctx.Done():
			}
		}
		return waited
	})
}

// nodeChanges wakes those who wait for a change to a Node or its pods. The zero value is ready.
type nodeChanges struct{ byNode sync.Map }

// next returns a channel that the next change closes.
func (n *nodeChanges) next(node string) <-chan struct{} {
	changed, _ := n.byNode.LoadOrStore(node, make(chan struct{}))
	return changed.(chan struct{})
}

func (n *nodeChanges) notify(node string) {
	if changed, awaited := n.byNode.LoadAndDelete(node); awaited {
		close(changed.(chan struct{}))
	}
}
