package queue

import (
	"fmt"
	"net/http"
	"time"

	"orchd/cmd/orchd/internal/server/login"
	"orchd/cmd/orchd/internal/server/problem"
)

// scheduledPatience is how long a schedule's request waits for its turn. Later, the hour may be one at which nobody wants it.
const scheduledPatience = time.Hour

// Approve queues a request. hash, unless it is empty, is that of the plan which the approver has seen.
func (q *Queue) Approve(id string, by login.User, hash string) error {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.expire(time.Now())
	r, err := q.find(id)
	switch {
	case err != nil:
		return err
	case r.Asker.Is(by):
		return problem.New(http.StatusForbidden, "request %s is your own; another operator must approve it", id)
	case r.State != AwaitingApproval:
		return conflict("request %s is %s, and needs no approval now", id, r.State)
	case hash != "" && hash != r.PlanHash:
		return ErrOtherPlan
	}
	r.State, r.Due, r.Note, r.ApprovedBy, r.Expires = Queued, start, "", by.Name, time.Now().Add(q.expiry).UTC()
	return q.put(r, by, "approve", fmt.Sprintf("%s; plan %.12s", r.Order, r.PlanHash))
}

// Cancel withdraws a request that has no run yet, or else a resume or an abort that still waits for its turn.
func (q *Queue) Cancel(id string, by login.User) error {
	q.mu.Lock()
	defer q.mu.Unlock()
	r, err := q.find(id)
	switch {
	case err != nil:
		return err
	case r.State == AwaitingApproval, r.State == Queued && r.Run == "":
		r.end(Cancelled, "", "cancelled by "+by.Name)
	case r.State == Queued && q.workers[id] == nil:
		q.settle(&r, "")
	case r.State.Open():
		return conflict("request %s has begun; pause or abort its run, %s", id, r.Run)
	default:
		return conflict("request %s is already %s", id, r.State)
	}
	if err := q.put(r, by, "cancel", r.String()); err != nil {
		return err
	}
	q.interrupt(id)
	return nil
}

// expire ends the waits that have gone on for too long.
func (q *Queue) expire(now time.Time) {
	for _, stored := range q.records {
		if stored.State != AwaitingApproval && stored.Due != start {
			continue
		}
		switch r := *stored; {
		case r.State == AwaitingApproval && now.After(r.Expires):
			r.end(Cancelled, "", "nobody approved it in time")
			q.keep(r, "expire")
		case r.approvalLapsed(now):
			q.askAgain(r)
			q.interrupt(r.ID)
		case r.Schedule != "" && !r.NeedsApproval && now.Sub(r.Created) > scheduledPatience && now.Sub(r.WaitsUntil) > scheduledPatience:
			r.end(Cancelled, "", "its turn did not come within an hour, and a schedule makes up for nothing")
			q.keep(r, "expire")
			q.interrupt(r.ID)
		}
	}
}

func (r record) approvalLapsed(now time.Time) bool { return r.ApprovedBy != "" && now.After(r.Expires) }

func (q *Queue) askAgain(r record) {
	q.askForApproval(&r, "the approval of "+r.ApprovedBy+" expired before the run could start")
	q.keep(r, "expire")
}
