package kube

import (
	"net/http"

	"golang.org/x/sync/semaphore"
	"golang.org/x/time/rate"
)

// Work goes as fast as the API server answers a few requests at a time, so a server that slows
// down gets fewer. Waiting gets a fixed rate, however many hosts wait.
const (
	// parallelRequests is a twentieth of what an API server takes at once by default.
	parallelRequests = 30
	// parallelEvictions is for all drains together, and leaves room for the other steps.
	parallelEvictions = 16
	// requestsPerSecond is a ceiling for a server that answers at once.
	requestsPerSecond = 3000
	// retriesPerSecond is the rate of each of the limiters below.
	retriesPerSecond = 200
)

var (
	// laterLooks paces every look of a Poll but its first.
	laterLooks = rate.NewLimiter(retriesPerSecond, retriesPerSecond)
	// laterEvictions paces the evictions of pods that were refused before.
	laterEvictions = rate.NewLimiter(retriesPerSecond, retriesPerSecond)
)

// A turnstile bounds the requests that await their answer. A watch counts only until it has begun.
type turnstile struct {
	next   http.RoundTripper
	places *semaphore.Weighted
}

// RoundTrip implements http.RoundTripper.
func (t turnstile) RoundTrip(request *http.Request) (*http.Response, error) {
	if err := t.places.Acquire(request.Context(), 1); err != nil {
		return nil, err
	}
	defer t.places.Release(1)
	return t.next.RoundTrip(request)
}
