package kube

import (
	"context"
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
	// ParallelLastChecks is how many calls of CheckDrained and RecordReboot never wait for a place.
	ParallelLastChecks = 16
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

// A limitedTransport bounds the requests that await their answer. A watch counts only until it has begun.
type limitedTransport struct {
	next http.RoundTripper
	// Urgent requests have places of their own.
	places, urgentPlaces *semaphore.Weighted
}

func newLimitedTransport(next http.RoundTripper) limitedTransport {
	return limitedTransport{next, semaphore.NewWeighted(parallelRequests), semaphore.NewWeighted(ParallelLastChecks)}
}

type urgency struct{}

// urgent lets the last checks before a reboot pass the queue, in which they would go stale.
func urgent(ctx context.Context) context.Context { return context.WithValue(ctx, urgency{}, true) }

// RoundTrip implements http.RoundTripper.
func (t limitedTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	places := t.places
	if request.Context().Value(urgency{}) != nil {
		places = t.urgentPlaces
	}
	if err := places.Acquire(request.Context(), 1); err != nil {
		return nil, err
	}
	defer places.Release(1)
	return t.next.RoundTrip(request)
}
