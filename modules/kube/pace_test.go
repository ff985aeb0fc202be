package kube

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
)

type stalledServer struct {
	asked  atomic.Int32
	answer chan struct{}
}

func (s *stalledServer) RoundTrip(*http.Request) (*http.Response, error) {
	s.asked.Add(1)
	<-s.answer
	return nil, errors.New("no answer")
}

func TestASlowServerGetsFewRequests(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const callers = 500
		server := &stalledServer{answer: make(chan struct{})}
		client := newLimitedTransport(server)
		var calls sync.WaitGroup
		for range callers {
			//nolint:bodyclose // There is no response.
			calls.Go(func() { _, _ = client.RoundTrip(httptest.NewRequest(http.MethodGet, "/", nil)) })
		}
		synctest.Wait()
		if asked := server.asked.Load(); asked != parallelRequests {
			t.Errorf("%d requests at once", asked)
		}
		lastCheck := httptest.NewRequestWithContext(urgent(t.Context()), http.MethodGet, "/", nil)
		calls.Go(func() { _, _ = client.RoundTrip(lastCheck) }) //nolint:bodyclose // There is no response.
		if synctest.Wait(); server.asked.Load() != parallelRequests+1 {
			t.Error("an urgent request waits in the queue")
		}
		close(server.answer)
		calls.Wait()
		if asked := server.asked.Load(); asked != callers+1 {
			t.Errorf("%d requests in all", asked)
		}
	})
}
