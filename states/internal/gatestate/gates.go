package gatestate

import (
	"context"
	"errors"

	"orchd/engine/state"
	"orchd/states/site"
)

// Gates is a list of gates as an argument of a kind in another package.
type Gates []gate

// Ask reads them all. The error names one that is closed for every host; closedFor holds the hosts for which any is.
func (g Gates) Ask(ctx context.Context, s *site.Site) (closedFor map[string]bool, err error) {
	readings := (&gatesOpen{Gates: g, site: s}).read(ctx)
	closedFor = map[string]bool{}
	for _, r := range readings {
		for name := range r.closedFor {
			closedFor[name] = true
		}
	}
	if why := obstacle(readings, &state.Host{}); why != "" {
		return closedFor, errors.New(why)
	}
	return closedFor, nil
}
