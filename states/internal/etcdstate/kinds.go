// Package etcdstate holds the etcd.* kinds and policies.
package etcdstate

import (
	"errors"
	"sync"
	"time"

	"orchd/engine/state"
	"orchd/states/site"
)

// patience is how long a look rides out an election or a blip, where no argument says.
const patience = 30 * time.Second

// Kinds returns the etcd.* kinds.
func Kinds(s *site.Site) []state.Kind {
	saving := new(sync.Mutex)
	return []state.Kind{
		{
			Name:   "etcd.healthy",
			Doc:    "Waits until every etcd member, or the targeted host's, serves a linearizable read and no alarm is raised.",
			Traits: state.Looks | state.Health,
			New:    func() state.State { return &healthy{site: s, Timeout: patience} },
		},
		{
			Name:   "etcd.redundant",
			Doc:    "A pre-check: warns where the plan's reboots will pause the API, and refuses to reboot one of two etcd members.",
			Traits: state.Looks,
			New:    func() state.State { return &redundant{site: s} },
		},
		{
			Name: "etcd.snapshot",
			Doc:  "Saves a verified etcd snapshot in the state folder of the admin node, once in a run.",
			New:  func() state.State { return &snapshot{site: s, saving: saving, Keep: 5, Timeout: 10 * time.Minute} },
		},
		{
			Name:   "etcd.removable",
			Doc:    "A pre-check: the host's member is healthy and not the last, and the others are a healthy majority. It warns of an even size.",
			Scope:  state.Targeted,
			Traits: state.Looks,
			New:    func() state.State { return &removable{site: s, Timeout: patience} },
		},
		{
			Name:   site.MemberRemovedKind,
			Doc:    "Removes the host's etcd member through a survivor, unless it is the last or the quorum needs it. The host may be down.",
			Scope:  state.Targeted,
			Traits: state.Disrupts,
			New:    func() state.State { return &memberRemoved{site: s, Timeout: time.Minute} },
		},
	}
}

// Policies returns the etcd.* admission policies.
func Policies(s *site.Site) []state.PolicyKind {
	return []state.PolicyKind{{
		Name: "etcd.leader_last",
		Doc:  "Holds back the host of the etcd leader until the other members are done, so that the leadership moves only once.",
		New:  func() state.Policy { return &leaderLast{site: s} },
	}}
}

func validateTimeout(timeout time.Duration) error {
	if timeout <= 0 {
		return errors.New("timeout must be more than 0")
	}
	return nil
}

func satisfied(note string) (state.Verdict, error) {
	return state.Verdict{Satisfied: true, Note: note}, nil
}

const notMember = "not an etcd member"
