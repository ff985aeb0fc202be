package pillar

import (
	"context"
	"errors"
	"fmt"
	"time"

	"orchd/engine/document"
)

// addAPI adds the API's reply or, whatever is wrong with that, the last good one.
func (s *Snapshot) addAPI(ctx context.Context, opts Options) error {
	api := opts.API
	store := cache{dir: opts.CacheDir, url: api.URL}
	if opts.Offline {
		return s.addCached(api, store, errors.New("was not asked"))
	}
	data, err := api.fetch(ctx)
	if ctx.Err() != nil {
		return fmt.Errorf("load the pillar: %w", ctx.Err())
	}
	if err == nil && len(data.Entries) == 0 && !store.isEmpty() {
		err = errors.New("the reply is an empty object")
	}
	if err == nil {
		last, _, _ := store.read() // Without one, there is less to go by.
		err = api.judge("the reply", data, last)
	}
	if err != nil {
		return s.addCached(api, store, fmt.Errorf("failed (%w)", err))
	}
	s.fresh = &freshReply{data, time.Now(), store}
	s.add(data, "config API "+api.name())
	return nil
}

// A freshReply is one that is not in the cache yet.
type freshReply struct {
	data    *document.Node
	fetched time.Time
	store   cache
}

// Cache makes the API's reply the last good one. It is for the caller of a Load with CacheLater, once the pillar has proved fit.
func (s *Snapshot) Cache() {
	if s.fresh == nil {
		return
	}
	if err := s.fresh.store.write(s.fresh.data, s.fresh.fetched); err != nil {
		s.warn("the pillar cache could not be written, so it will not help when the config API is down: %v", err)
	}
	s.fresh = nil
}

// Reject keeps the API's reply out of the cache for good, with a warning.
func (s *Snapshot) Reject(why string) {
	if s.fresh != nil {
		s.warn("the config API's reply is not cached, because %s", why)
	}
	s.fresh = nil
}

func (s *Snapshot) addCached(api *API, store cache, cause error) error {
	data, age, err := usableCopy(store, api.MaxStale)
	if err == nil {
		err = api.judge("the cached reply", data, nil)
	}
	if err != nil {
		return fmt.Errorf("%w: the config API %s %w, and %w", ErrUnavailable, api.name(), cause, err)
	}
	s.warn("the config API %s %s; using the cached pillar, which is %s old", api.name(), cause, age)
	s.add(data, fmt.Sprintf("cache of config API %s, %s old", api.name(), age))
	return nil
}

func usableCopy(store cache, maxStale time.Duration) (*document.Node, time.Duration, error) {
	const clockSlack = time.Minute
	data, fetched, err := store.read()
	if err != nil {
		return nil, 0, err
	}
	age := time.Since(fetched)
	switch {
	case maxStale > 0 && age > maxStale:
		return nil, 0, fmt.Errorf("the cache is %s old, beyond max_stale (%s)", age.Round(time.Second), maxStale)
	case maxStale > 0 && age < -clockSlack:
		return nil, 0, errors.New("the cache is dated in the future, so max_stale cannot be checked")
	}
	return data, max(age, 0).Round(time.Second), nil
}

func (s *Snapshot) warn(format string, args ...any) {
	s.Warnings = append(s.Warnings, fmt.Sprintf(format, args...))
}
