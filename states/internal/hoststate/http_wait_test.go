package hoststate

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"net/http/httptrace"
	"testing"
	"time"

	"orchd/engine/state"
	"orchd/states/site/sitetest"
)

func TestAWaitIgnoresAReplyThatRacesTheHangUp(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	defer server.Close()
	wait := &httpWait{URL: server.URL, Status: 200, Timeout: time.Minute}
	for range 20 {
		ctx, cancel := context.WithCancel(t.Context())
		ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotFirstResponseByte: cancel})
		if _, err := wait.Check(ctx, &state.Call{Reporter: &sitetest.Reports{}}); !errors.Is(err, context.Canceled) {
			t.Fatalf("got %v", err)
		}
	}
}
