package queue

import (
	"testing"
	"time"
)

func TestOnlyAnEmergencyPassesARequestThatMustTryAgain(t *testing.T) {
	now := time.Now()
	for _, urgent := range []bool{true, false} {
		stuck := &record{Request: Request{ID: "1", State: Running, Emergency: true}, Due: carryOn}
		fresh := &record{Request: Request{ID: "2", State: Queued, Emergency: urgent}, Due: start}
		q := &Queue{records: []*record{stuck, fresh}, retryAt: map[string]time.Time{"1": now.Add(time.Second)}}
		if got := q.next(false, now); urgent && got != fresh || !urgent && got != nil {
			t.Errorf("with an emergency %v, got %+v", urgent, got)
		}
	}
}
