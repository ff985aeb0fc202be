package etcd

import (
	"context"
	"slices"
	"sync"
)

// A Fault is why a member is not healthy.
type Fault struct {
	Member Member
	Err    error
}

// Check returns nil if the member is a started voter that serves a linearizable read, and no alarm
// is raised. An alarm counts against every member, since it stops writes on all of them.
func (c *Cluster) Check(ctx context.Context, member Member) error {
	return c.call(ctx, member, func(ctx context.Context, s *session) error {
		if err := s.read(ctx); err != nil {
			return err
		}
		alarms, err := s.alarms(ctx)
		if len(alarms) > 0 {
			return alarms
		}
		return err
	})
}

// Survey checks the members, all at once.
func (c *Cluster) Survey(ctx context.Context, members []Member) (healthy []Member, faults []Fault) {
	errs := make([]error, len(members))
	var checks sync.WaitGroup
	for i, member := range members {
		checks.Go(func() { errs[i] = c.Check(ctx, member) })
	}
	checks.Wait()
	for i, member := range members {
		if errs[i] == nil {
			healthy = append(healthy, member)
		} else {
			faults = append(faults, Fault{member, errs[i]})
		}
	}
	return healthy, faults
}

// Others is the state of the voters apart from one member.
type Others struct {
	// Voters counts all voters, with that member if it is one.
	Voters  int
	Healthy []Member
	Faults  []Fault
}

// Others surveys every voter but id, whose own health has no bearing on doing without it.
func (c *Cluster) Others(ctx context.Context, roster Roster, id ID) Others {
	voters := roster.Voters()
	others := Others{Voters: len(voters)}
	others.Healthy, others.Faults = c.Survey(ctx, slices.DeleteFunc(voters, func(m Member) bool { return m.ID == id }))
	return others
}

// Count is the number of other voters, healthy or not.
func (o Others) Count() int { return len(o.Healthy) + len(o.Faults) }

// SurviveHalt reports whether the quorum holds while the member is down.
func (o Others) SurviveHalt() bool { return len(o.Healthy) >= Majority(o.Voters) }

// SurviveRemoval reports whether the cluster has a quorum once the member has left it.
func (o Others) SurviveRemoval() bool { return len(o.Healthy) >= Majority(o.Count()) }

// Majority is the size of a quorum of so many voters.
func Majority(voters int) int { return voters/2 + 1 }
