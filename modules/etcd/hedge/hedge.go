// Package hedge asks several equivalent sources, so that a silent one costs a short delay and not a timeout.
package hedge

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/hashicorp/go-multierror"
)

// delay is how long a source may be silent before the next is tried beside it.
const delay = 150 * time.Millisecond

// First tries the sources in order and returns the first success. The next source starts when
// one fails or is slow. If all fail, the error joins theirs in the order of the sources.
//
// The context of try ends when First returns. discard, if set, gets each success that came too late.
func First[S, T any](ctx context.Context, sources []S, try func(context.Context, S) (T, error), discard func(T)) (T, error) {
	var none T
	if len(sources) == 0 {
		return none, errors.New("there is nobody to ask")
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()

	answers := make(chan answer[T], len(sources))
	errs := make([]error, len(sources))
	for started, failed := 0, 0; failed < len(sources); {
		var slow <-chan time.Time
		if started < len(sources) {
			go func(index int) {
				value, err := try(ctx, sources[index])
				answers <- answer[T]{index, value, err}
			}(started)
			started++
			slow = time.After(delay)
		}
		select {
		case <-slow:
		case a := <-answers:
			if a.err == nil {
				go drain(answers, started-failed-1, discard)
				return a.value, nil
			}
			errs[a.index] = a.err
			failed++
		}
	}
	return none, &multierror.Error{Errors: errs, ErrorFormat: oneLine}
}

type answer[T any] struct {
	index int
	value T
	err   error
}

func drain[T any](answers <-chan answer[T], pending int, discard func(T)) {
	for range pending {
		if a := <-answers; a.err == nil && discard != nil {
			discard(a.value)
		}
	}
}

func oneLine(errs []error) string {
	texts := make([]string, len(errs))
	for i, err := range errs {
		texts[i] = err.Error()
	}
	return strings.Join(texts, "; ")
}
