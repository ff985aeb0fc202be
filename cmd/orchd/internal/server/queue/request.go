package queue

import (
	"strconv"
	"strings"
	"time"

	"orchd/cmd/orchd/internal/server/catalog"
	"orchd/cmd/orchd/internal/server/login"
	"orchd/cmd/orchd/internal/view"
	"orchd/engine/journal"
)

// A State is how far a request has come.
type State string

// The states.
const (
	Refused          State = "refused"
	AwaitingApproval State = "awaiting_approval"
	Queued           State = "queued"
	Running          State = "running"
	// Paused says that the run is unfinished and waits for an operator, whether it was paused, interrupted or killed.
	Paused    State = "paused"
	Finished  State = "finished"
	Cancelled State = "cancelled"
)

// States lists them all.
var States = []State{AwaitingApproval, Queued, Running, Paused, Finished, Refused, Cancelled}

// Open reports whether more is to come of a request.
func (s State) Open() bool { return s != Refused && s != Finished && s != Cancelled }

// A Request is what clients see of one. It holds no secret.
type Request struct {
	ID    string `json:"id"`
	State State  `json:"state"`
	catalog.Order
	By       string    `json:"by"`
	Schedule string    `json:"schedule,omitempty"`
	Created  time.Time `json:"created"`
	Updated  time.Time `json:"updated"`
	// Emergency says that it goes ahead of the queue.
	Emergency     bool   `json:"emergency,omitempty"`
	NeedsApproval bool   `json:"needs_approval"`
	ApprovedBy    string `json:"approved_by,omitempty"`
	// Expires is when the wait for an approval ends, or else the approval.
	Expires  time.Time `json:"expires,omitzero"`
	PlanHash string    `json:"plan_hash,omitempty"`
	// Difference says how the plan has changed since it was approved or seen.
	Difference []string `json:"difference,omitempty"`
	// Note says why it waits, or why it has ended without a run.
	Note   string         `json:"note,omitempty"`
	Run    string         `json:"run"`
	Result journal.Result `json:"result"`
}

// A Detail is a Request with its plan, which is nil if none could be made.
type Detail struct {
	Request
	Plan *view.Outline `json:"plan"`
}

// An action is what the server still owes a request.
type action string

const (
	start  action = "start"
	resume action = "resume"
	abort  action = "abort"
	// carryOn is on disk for as long as the server works on the run, so it is what a crash leaves.
	carryOn action = "carry-on"
)

// A record is a request as it is stored.
type record struct {
	Request
	// Asked is the order with its secrets.
	Asked    catalog.Order `json:"asked"`
	Asker    login.User    `json:"asker"`
	Key      string        `json:"key,omitempty"`
	Lockless bool          `json:"lockless,omitempty"`
	// Bound says that only the plan with PlanHash may run.
	Bound bool   `json:"bound,omitempty"`
	Due   action `json:"due,omitempty"`
	// Begun lists its runs. It has several if one was closed while it waited for its window.
	Begun []string `json:"begun,omitempty"`
	// Resumption goes with a resume that is due.
	Resumption Resumption `json:"resumption,omitzero"`
	// WaitsUntil is when the window opens for which it has last waited.
	WaitsUntil time.Time `json:"waits_until,omitzero"`
	// Halts says that its schedule has stopped because of it.
	Halts bool `json:"halts,omitempty"`
}

func (r record) number() int {
	number, _ := strconv.Atoi(r.ID) // load has checked it
	return number
}

// end closes a request that has no run, or whose run is over.
func (r *record) end(state State, result journal.Result, note string) {
	wasOpen := r.State.Open()
	if r.Run == "" && len(r.Begun) > 0 {
		note += "; a part of it may have been done by run " + strings.Join(r.Begun, " and ")
	}
	r.State, r.Result, r.Note, r.Due, r.Expires = state, result, note, "", time.Time{}
	if wasOpen && r.Schedule != "" && state != Cancelled && result != journal.OK && result != journal.Partial {
		r.Halts = true
	}
}
