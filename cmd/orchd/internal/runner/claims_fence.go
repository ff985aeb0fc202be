package runner

import "context"

// These methods make the claims a site.Lock.

func (c *claims) Generation() (generation int64, token string, err error) {
	return c.generation.Load(), c.token, context.Cause(c.lost)
}

func (c *claims) Outbid(ctx context.Context, seen int64) error {
	if err := c.Verify(ctx); err != nil {
		return err
	}
	for now := c.generation.Load(); now <= seen && !c.generation.CompareAndSwap(now, seen+1); {
		now = c.generation.Load()
	}
	return nil
}

func (c *claims) Verify(ctx context.Context) error { return c.renew(ctx, "") }

func (c *claims) Lost() context.Context { return c.lost }
