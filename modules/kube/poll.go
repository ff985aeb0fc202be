package kube

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// timing holds the periods that tests shorten.
type timing struct {
	// blip and outage are how long a call keeps trying: before a run has begun, and within one.
	blip, outage time.Duration
	// The lock is renewed every renew, and counts as held for trust after a renewal was sent.
	// A rival watches it for watch before taking it. Since renew < trust < watch, two runs
	// never both believe that they hold it, whatever their clocks say.
	renew, trust, watch time.Duration
}

var defaultTiming = timing{
	blip: 2 * time.Second, outage: 2 * time.Minute,
	renew: 2 * time.Second, trust: 4 * time.Second, watch: 5 * time.Second,
}

const (
	shortestPause = 200 * time.Millisecond
	longestPause  = time.Second
	pageSize      = 500
)

// ErrHopeless matches the errors that waiting cannot mend.
var ErrHopeless = errors.New("waiting cannot help")

type hopeless struct{ error }

func (h hopeless) Unwrap() []error { return []error{h.error, ErrHopeless} }

// Hopeless marks err as one that ends a Poll at once. Its text stays the same.
func Hopeless(err error) error { return hopeless{err} }

// Poll calls look until it returns nil or a hopeless error, and passes every other error to waiting.
// When ctx ends first, the error keeps the last real cause.
func Poll(ctx context.Context, waiting func(string), look func(context.Context) error) error {
	return poll(ctx, waiting, look, func() bool { return false })
}

// poll calls skipWhileFutile after each look, and needs no pause of its own if that has waited.
func poll(ctx context.Context, waiting func(string), look func(context.Context) error, skipWhileFutile func() (waited bool)) error {
	started := time.Now()
	var last error
	for {
		err := look(ctx)
		if err == nil || errors.Is(err, ErrHopeless) {
			return err
		}
		if last == nil || !cutShort(ctx, err) {
			last = err
			waiting(err.Error())
		}
		// A long wait eases off, but never costs more than a hundredth of its length.
		eased := min(max(time.Since(started)/100, shortestPause), longestPause)
		if skipWhileFutile() {
			eased = 0
		}
		if ctx.Err() != nil || !pause(ctx, max(eased, laterLooks.Reserve().Delay())) {
			return gaveUp{ctx.Err(), last, time.Since(started)}
		}
	}
}

// cutShort reports whether err may only be the echo of ctx's end. The rate limiter foresees that
// end, and says so with an error that has no type.
func cutShort(ctx context.Context, err error) bool {
	deadline, bounded := ctx.Deadline()
	return ctx.Err() != nil || bounded && time.Until(deadline) <= 0 ||
		strings.Contains(err.Error(), "would exceed context deadline")
}

type gaveUp struct {
	end, cause error
	after      time.Duration
}

func (g gaveUp) Unwrap() []error { return []error{g.end, g.cause} }

func (g gaveUp) Error() string {
	if errors.Is(g.end, context.Canceled) {
		return fmt.Sprintf("stopped waiting: %v", g.cause)
	}
	return fmt.Sprintf("timed out after %s: %v", g.after.Round(time.Second), g.cause)
}

func pause(ctx context.Context, length time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(length):
		return true
	}
}

// persist repeats call while it fails in a way that may pass, for as long as patience.
func persist[T any](ctx context.Context, patience time.Duration, call func() (T, error)) (T, error) {
	started := time.Now()
	for {
		result, err := call()
		if err == nil || time.Since(started) >= patienceFor(err, patience) || !pause(ctx, shortestPause) {
			return result, err
		}
	}
}

func patienceFor(err error, patience time.Duration) time.Duration {
	var status apierrors.APIStatus
	switch {
	case errors.Is(err, ErrHopeless), untrusted(err):
		return 0
	case !errors.As(err, &status):
		return patience
	}
	switch code := status.Status().Code; {
	case code == http.StatusForbidden, code == http.StatusUnauthorized:
		return patience / 20 // a server that has just started has not read the roles yet
	case code == http.StatusConflict, code == http.StatusGone, code == http.StatusTooManyRequests,
		code >= http.StatusInternalServerError:
		return patience
	}
	return 0
}

func untrusted(err error) bool {
	var verification *tls.CertificateVerificationError
	return errors.As(err, &verification)
}

// eachPage hands every page of a list to visit, so that no caller holds whole objects for long.
func eachPage[L metav1.ListInterface](
	ctx context.Context, list func(context.Context, metav1.ListOptions) (L, error), options metav1.ListOptions, visit func(L),
) error {
	options.Limit = pageSize
	for {
		page, err := list(ctx, options)
		if err != nil {
			return err
		}
		visit(page)
		if options.Continue = page.GetContinue(); options.Continue == "" {
			return nil
		}
	}
}
