package notify

import (
	"context"
	"errors"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestASilentReceiverHoldsUpOnlyTheExitAndNotForLong(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began := time.Now()
		o := newOutbox(2, func(ctx context.Context, _ int) error {
			<-ctx.Done()
			return ctx.Err()
		})
		for i := range 10 {
			o.add(i)
		}
		err := o.close(began.Add(time.Second))
		if waited := time.Since(began); waited != time.Second || err == nil || !strings.HasPrefix(err.Error(), "10 not sent") {
			t.Errorf("after %s: %v", waited, err)
		}
	})
}

func TestOneLostMessageDoesNotStopTheRest(t *testing.T) {
	var sent string
	o := newOutbox(3, func(_ context.Context, m string) error {
		if m == "b" {
			return errors.New("refused")
		}
		sent += m
		return nil
	})
	for _, m := range []string{"a", "b", "c"} {
		o.add(m)
	}
	if err := o.close(time.Now().Add(time.Hour)); sent != "ac" || err == nil || err.Error() != "1 not sent: refused" {
		t.Errorf("sent %q: %v", sent, err)
	}
}
