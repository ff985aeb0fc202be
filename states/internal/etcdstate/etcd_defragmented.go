package etcdstate

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"orchd/engine/state"
	"orchd/modules/etcd"
	"orchd/states/internal/kit"
	"orchd/states/site"
)

func etcdDefragmentedKind(s *site.Site) kit.Kind {
	return kit.Kind{
		Name: "etcd.defragmented",
		Doc: "Defragments the members that need it, one at a time while all work, and the leader last, once it has handed over. " +
			"Under a NOSPACE alarm it first drops etcd's history.",
		Traits: state.Disrupts,
		New:    func() state.State { return &defragmented{site: s, MinFree: 25, Timeout: 10 * time.Minute} },
	}
}

type defragmented struct {
	MinFree       int           `yaml:"min_free" doc:"The percent of a member's file that must be free. Near its quota, or under an alarm, any free MiB will do."`
	Force         bool          `yaml:"force" doc:"Defragment every member."`
	AllowDowntime bool          `yaml:"allow_downtime" doc:"Accept that etcd with two members stops meanwhile."`
	Except        []string      `yaml:"except" arg:"host" doc:"Hosts whose members are down, and are passed by."`
	Timeout       time.Duration `yaml:"timeout" doc:"How long one member may take."`

	site *site.Site
}

// worthwhile is less than a file grows by at a time, and more than a fresh one has free.
const worthwhile = 1 << 20

func (d *defragmented) Validate() error {
	if d.MinFree < 0 || d.MinFree > 100 {
		return fmt.Errorf("min_free is a percent, from 0 to 100, not %d", d.MinFree)
	}
	return kit.Positive("timeout", d.Timeout)
}

// due returns the members that need it, the leader last.
func (d *defragmented) due(now space) (members []etcd.Member) {
	var leader []etcd.Member
	for _, member := range now.members {
		usage := now.usage[member.ID]
		switch free := usage.Size - usage.InUse; {
		case !d.Force && (free < worthwhile || free*100 < usage.Size*int64(d.MinFree) && !usage.Full() && len(now.alarms) == 0):
		case member.ID == now.Leader:
			leader = append(leader, member)
		default:
			members = append(members, member)
		}
	}
	return append(members, leader...)
}

func (d *defragmented) Check(ctx context.Context, call *state.Call) (state.Verdict, error) {
	now, err := awaitSpace(ctx, d.site, call, d.Except, patience)
	if err != nil {
		return state.Verdict{}, err
	}
	var notes []string
	if len(now.alarms) > 0 {
		notes = append(notes, "compact")
	}
	for _, member := range d.due(now) {
		usage := now.usage[member.ID]
		notes = append(notes, fmt.Sprintf("defragment %s (%s of %s is free)", member.Name, mebibytes(usage.Size-usage.InUse), mebibytes(usage.Size)))
	}
	if len(notes) == 0 {
		return kit.Satisfied("no member needs it")
	}
	voters := len(now.Voters())
	if len(d.Except) > 0 && len(now.members) <= etcd.Majority(voters) {
		voters = min(voters, 2) // with none to spare, as good as two
	} else if err := now.CheckSpare(); err != nil {
		return state.Verdict{}, err
	}
	warning, err := site.Downtime(voters, d.AllowDowntime)
	if warning != "" {
		call.Warn("the Kubernetes API will pause while a member is defragmented")
	}
	return state.Verdict{Note: strings.Join(notes, ", ")}, err
}

func (d *defragmented) Apply(ctx context.Context, call *state.Call) (state.Outcome, error) {
	// After a crash a member may still be at it.
	now, err := awaitSpace(ctx, d.site, call, d.Except, d.Timeout)
	if err == nil && len(now.alarms) > 0 {
		now, err = d.compact(ctx, call, now)
	}
	var done []etcd.ID
	var notes []string
	for err == nil {
		due := slices.DeleteFunc(d.due(now), func(m etcd.Member) bool { return slices.Contains(done, m.ID) })
		if len(due) == 0 {
			break
		}
		member, before := due[0], now.usage[due[0].ID].Size
		if err = d.defragment(ctx, call, now, member); err == nil {
			now, err = awaitSpace(ctx, d.site, call, d.Except, d.Timeout)
			done = append(done, member.ID)
			notes = append(notes, fmt.Sprintf("%s from %s to %s", member.Name, mebibytes(before), mebibytes(now.usage[member.ID].Size)))
		}
	}
	return state.Outcome{Changed: true, Note: strings.Join(notes, ", ")}, err
}

// compact asks each member, since only the one that is asked waits until its pages are free.
func (d *defragmented) compact(ctx context.Context, call *state.Call, now space) (space, error) {
	call.Waiting("etcd to drop its history")
	compacting, cancel := context.WithTimeout(ctx, d.Timeout)
	defer cancel()
	for _, member := range now.members {
		if err := now.Cluster.Compact(compacting, member); err != nil {
			return now, fmt.Errorf("compacting through %s: %w", member, err)
		}
	}
	return awaitSpace(ctx, d.site, call, d.Except, d.Timeout)
}

func (d *defragmented) defragment(ctx context.Context, call *state.Call, now space, member etcd.Member) error {
	ctx, cancel := context.WithTimeout(ctx, d.Timeout)
	defer cancel()
	others := slices.DeleteFunc(slices.Clone(now.members), func(m etcd.Member) bool { return m.ID == member.ID })
	if member.ID == now.Leader && len(others) > 0 {
		if err := now.Cluster.MoveLeader(ctx, member, others[0]); err != nil {
			return err
		}
	}
	call.Waiting("%s to be defragmented", member.Name)
	if err := now.Cluster.Defragment(ctx, member); err != nil {
		return fmt.Errorf("defragmenting %s: %w", member, err)
	}
	return nil
}
