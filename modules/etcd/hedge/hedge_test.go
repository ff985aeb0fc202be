package hedge

import (
	"context"
	"errors"
	"testing"
)

func TestASilentSourceIsPassedAndItsLateAnswerDiscarded(t *testing.T) {
	discarded := make(chan string)
	got, err := First(t.Context(), []string{"silent", "broken", "good"}, func(ctx context.Context, source string) (string, error) {
		switch source {
		case "silent":
			<-ctx.Done()
		case "broken":
			return "", errors.New(source)
		}
		return source, nil
	}, func(late string) { discarded <- late })
	if got != "good" || err != nil {
		t.Fatalf("got %q, %v", got, err)
	}
	if late := <-discarded; late != "silent" {
		t.Errorf("discarded %q", late)
	}
}

func TestFailuresAreJoinedInOrder(t *testing.T) {
	a, b := errors.New("a"), errors.New("b")
	_, err := First(t.Context(), []error{a, b}, func(_ context.Context, err error) (int, error) { return 0, err }, nil)
	if !errors.Is(err, b) || err.Error() != "a; b" {
		t.Errorf("got %v", err)
	}
}
