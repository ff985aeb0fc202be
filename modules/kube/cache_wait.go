package kube

import (
	"context"
	"sync"
	"time"
)

// longestLull is how long the cache alone is believed that a wait must go on.
const longestLull = 5 * time.Second

// peek is cached for callers that can do without: it neither starts the cache nor waits for it.
func (c *cache) peek(ask func(*clusterView) bool) (answer bool) {
	_, _ = c.read(func(v *clusterView) { answer = ask(v) }) // without a current view the answer is no
	return answer
}

// pollNode is Poll for something about one Node. Where the cache runs, it spares the looks that
// inVain foresees to fail, and looks as soon as that changes. Only a look can end the wait.
func (c *Client) pollNode(
	ctx context.Context, node string, waiting func(string), look func(context.Context) error, inVain func(*clusterView) bool,
) error {
	return poll(ctx, waiting, look, func() (waited bool) {
		for began := time.Now(); time.Since(began) < longestLull && ctx.Err() == nil; waited = true {
			changed := c.cache.bells.next(node)
			if !c.cache.peek(inVain) {
				break
			}
			select {
			case <-changed:
			case <-time.After(shortestPause): // budgets and broken watches ring no bell
			case <-ctx.Done():
			}
		}
		return waited
	})
}

// bells tell of changes to a Node or its pods. The zero value is ready.
type bells struct{ byNode sync.Map }

// next returns a channel that the next change closes.
func (b *bells) next(node string) <-chan struct{} {
	bell, _ := b.byNode.LoadOrStore(node, make(chan struct{}))
	return bell.(chan struct{})
}

func (b *bells) ring(node string) {
	if bell, awaited := b.byNode.LoadAndDelete(node); awaited {
		close(bell.(chan struct{}))
	}
}
