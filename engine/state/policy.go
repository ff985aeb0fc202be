package state

import (
	"context"
	"time"
)

// A PolicyKind describes one admission policy, such as etcd.leader_last.
// New works as it does for a Kind.
type PolicyKind struct {
	Name   string
	Doc    string
	New    func() Policy
	Traits Traits
}

// A Policy decides, while the run is live, which waiting hosts may start. It changes nothing.
// It is asked whenever a slot is free, and about once a second while it holds hosts back.
// An error fails the state, so a policy that cannot read what it needs usually waits instead.
type Policy interface {
	Admit(ctx context.Context, queue *Queue) (Ruling, error)
}

// A Surveyor is a Policy that can tell `orchd plan` whether its windows or gates are open for the hosts that it will rule on.
type Surveyor interface {
	Survey(ctx context.Context, hosts []*Host) []Standing
	// Vacant reports whether it was given no condition, and so is not worth showing.
	Vacant() bool
}

// A Pacer is a Policy that can decide how many hosts go together. `batch: auto` needs one.
type Pacer interface {
	// Rounds foresees, for `orchd plan`, which hosts start together. It omits those that it expects to leave out.
	Rounds(ctx context.Context, run *Run, hosts []*Host, pace Pace) ([][]*Host, error)
}

// A Skipper is a Policy that can tell `orchd plan` which hosts it means to leave out.
type Skipper interface {
	// Skips maps their names to the reasons. It is empty where the policy cannot tell.
	Skips(ctx context.Context, run *Run) map[string]string
}

// A Pace is how a partition rolls: so many canaries, and then up to Batch hosts at a time.
type Pace struct {
	Canary, Batch int
	Auto          bool
}

// An Arranger is a Policy that can tell `orchd plan` the order in which it would let hosts start.
type Arranger interface {
	Arrange(ctx context.Context, hosts []*Host) []*Host
}

// A Standing says whether one window or gate is open now.
type Standing struct {
	Subject string `json:"subject"`
	Open    bool   `json:"open"`
	Detail  string `json:"detail,omitempty"`
}

// A Postponer is a Policy that may know from the clock alone that it will keep hosts waiting.
// Where that holds up a whole plan, orchd waits before the run begins, and then plans afresh.
type Postponer interface {
	// PostponedUntil returns the time until which all the hosts would wait, or else the zero time.
	PostponedUntil(hosts []*Host) time.Time
}

// A Queue is one partition of a targeted state, at a moment when a slot is free.
type Queue struct {
	Run *Run
	// Waiting holds every host that has not started.
	Waiting []*Host
	// Candidates holds the waiting hosts that the earlier policies let start, best first.
	Candidates []*Host
	InFlight   []*Host
	// Free is how many more hosts the batch allows.
	Free int
	// Auto says that the batch is only a ceiling, under which a Pacer decides.
	Auto bool
	// Canary says that the next host goes alone, to prove the steps.
	Canary bool
	// Succeeded counts the partition's hosts that are through.
	Succeeded int
	// Stalled is how long no host has been in flight although some were waiting. The time for
	// which an earlier policy held them all back does not count.
	Stalled time.Duration
	// LeftOut names the hosts that policies have left out so far, in any state.
	LeftOut []string
	Reporter
}

// A Ruling is a policy's answer. A host in neither list waits.
type Ruling struct {
	// Start holds the candidates that may start, best first. The engine takes as many as it has slots for.
	Start []*Host
	// Next, if set, holds the candidates that will probably start after those, the first one first.
	Next []*Host
	// Wait says why the others must wait.
	Wait string
	// Eased, if set, is called several times a second while hosts wait, so it must be cheap.
	// If it reports true, the policies are asked again at once.
	Eased func() bool
	// LeaveOut holds the waiting hosts that this run will not start in this or any later state.
	LeaveOut []Exclusion
}

// An Exclusion is a host that a run leaves out, and why.
type Exclusion struct {
	Host   string `json:"host"`
	Reason string `json:"reason"`
}
