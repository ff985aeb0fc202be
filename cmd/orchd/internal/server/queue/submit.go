package queue

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"time"

	"orchd/cmd/orchd/internal/runner"
	"orchd/cmd/orchd/internal/server/catalog"
	"orchd/cmd/orchd/internal/server/login"
	"orchd/cmd/orchd/internal/server/problem"
	"orchd/engine/journal"
)

// A Submission asks for a run.
type Submission struct {
	Order catalog.Order
	By    login.User
	// Key, unless it is empty, makes a repeat return the same request.
	Key string
	// Seen is nil unless a person has looked at the plan. Then no other plan is run.
	Seen *Seen

	schedule string
}

// Seen is the plan that a person has agreed to, and what they have typed to confirm it.
type Seen struct{ Hash, Typed string }

// ErrOtherPlan says that the plan is no longer the one that was seen.
var ErrOtherPlan = problem.New(http.StatusConflict, "the plan has changed since you saw it; look at it again")

// Confirmation is what a person must type for a plan that destroys data, or "" for any other.
func Confirmation(p *runner.Proposal) string {
	switch {
	case len(p.Destroys) > 0:
		return p.Destroys[0]
	case p.Outline.Rescue != nil && len(p.Outline.Rescue.Loses) > 0:
		return p.Outline.Name
	}
	return ""
}

// Plan says what an order would do.
func (q *Queue) Plan(ctx context.Context, order catalog.Order, by login.User) (*runner.Proposal, error) {
	request, err := q.Catalog.Resolve(ctx, order, by.Name)
	if err != nil {
		return nil, err
	}
	select {
	case q.planning <- struct{}{}:
		defer func() { <-q.planning }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	return q.Runner.Plan(ctx, request)
}

// Submit plans an order and stores it. Bad input is an error; what the cluster is not fit for is a refused request.
func (q *Queue) Submit(ctx context.Context, s Submission) (Detail, error) {
	q.mu.Lock()
	id, err := q.repeated(s)
	q.mu.Unlock()
	if id == "" && err == nil {
		id, err = q.planAndStore(ctx, s)
	}
	if err != nil {
		return Detail{}, err
	}
	return q.Get(id)
}

func (q *Queue) repeated(s Submission) (id string, err error) {
	if s.Key == "" {
		return "", nil
	}
	earlier, found := q.newest(func(r *record) bool { return r.Key == s.Key && r.Asker.Is(s.By) })
	if found && !earlier.Asked.Equal(s.Order) {
		return "", conflict("this Idempotency-Key belongs to request %s, which asks for something else", earlier.ID)
	}
	return earlier.ID, nil
}

func (q *Queue) planAndStore(ctx context.Context, s Submission) (id string, err error) {
	proposal, planErr := q.Plan(ctx, s.Order, s.By)
	// A schedule has nobody to tell of an error, so it leaves a refused request.
	if ctx.Err() != nil || planErr != nil && s.schedule == "" && problem.Of(planErr).Status == http.StatusBadRequest {
		return "", errors.Join(planErr, ctx.Err())
	}
	shown := catalog.Order{Orchestration: s.Order.Orchestration, Params: map[string]string{}}
	if planErr == nil {
		shown, err = s.Order.Masked(proposal.Mask), s.Seen.check(proposal)
	} else if masker, unreadable := q.Runner.Masker(ctx, s.Order.Params); unreadable == nil {
		shown = s.Order.Masked(masker.Mask)
	}

	q.mu.Lock()
	defer q.mu.Unlock()
	if id, repeatErr := q.repeated(s); id != "" || repeatErr != nil || err != nil {
		return id, errors.Join(repeatErr, err)
	}
	r := q.newRecord(s.By)
	r.Order, r.Asked, r.Key, r.Schedule = shown, s.Order, s.Key, s.schedule
	if planErr != nil {
		r.end(Refused, resultOf(planErr), planErr.Error())
	} else {
		r.NeedsApproval = q.Catalog.NeedsApproval(s.Order.Orchestration, proposal.Outline.Name)
		// Another diagnosis may take a route that loses more.
		r.Bound = r.NeedsApproval || s.Seen != nil || proposal.Outline.Rescue != nil
		if err := q.takePlan(&r, proposal); err != nil {
			return "", err
		}
	}
	if err := q.put(r, s.By, "request", shown.String()); err != nil {
		return "", err
	}
	if r.State == Refused {
		q.keep(r, "refuse")
	}
	return r.ID, nil
}

func (s *Seen) check(p *runner.Proposal) error {
	switch wanted := Confirmation(p); {
	case s == nil:
	case s.Hash != p.Hash:
		return ErrOtherPlan
	case strings.TrimSpace(s.Typed) != wanted:
		return problem.New(http.StatusBadRequest, "this destroys data; type %s to confirm it", wanted)
	}
	return nil
}

// takePlan stores a plan, and puts the request where that leaves it.
func (q *Queue) takePlan(r *record, p *runner.Proposal) error {
	r.PlanHash, r.Emergency, r.Lockless = p.Hash, p.Emergency, p.Lockless
	switch {
	case len(p.Outline.Refusals) > 0:
		r.end(Refused, journal.Refused, strings.Join(p.Outline.Refusals, "\n"))
	case r.NeedsApproval:
		q.askForApproval(r, "")
	default:
		r.State, r.Due = Queued, start
	}
	return q.folder.savePlan(r.Request, p.Outline)
}

func (q *Queue) askForApproval(r *record, note string) {
	r.State, r.Due, r.Note, r.ApprovedBy, r.Expires = AwaitingApproval, "", note, "", time.Now().Add(q.expiry).UTC()
	r.Run, r.WaitsUntil = "", time.Time{}
}

// resultOf names the end of a call that has no run.
func resultOf(err error) journal.Result {
	if failure, ok := errors.AsType[*runner.Error](err); ok {
		return failure.Kind.Result()
	}
	return runner.Invalid.Result()
}
