package etcdstate

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"orchd/engine/state"
	"orchd/modules/etcd"
	"orchd/states/internal/kit"
	"orchd/states/site"
)

// A space is how full all members are, at a moment when each of them works.
type space struct {
	*site.Membership
	// members are the voters that count.
	members []etcd.Member
	usage   map[etcd.ID]etcd.Usage
	// alarms are all of the kind NOSPACE.
	alarms []etcd.Alarm
}

// awaitSpace is a check of health that bears with a NOSPACE alarm.
func awaitSpace(ctx context.Context, s *site.Site, call *state.Call, except []string, timeout time.Duration) (found space, err error) {
	err = kit.Await(ctx, call, timeout, func(ctx context.Context) error {
		if found.Membership, err = confirmedMembership(ctx, s, call); err != nil {
			return err
		}
		found.members = found.InService()
		for _, h := range call.Run.Hosts {
			if !slices.Contains(except, h.Name) {
				continue
			}
			if member, err := found.Match(h); err == nil {
				found.members = slices.DeleteFunc(found.members, func(m etcd.Member) bool { return m.ID == member.ID })
			}
		}
		if len(found.members) == 0 {
			return state.Permanent(errors.New("every etcd member is in maintenance, or excepted"))
		}
		found.usage = map[etcd.ID]etcd.Usage{}
		for _, member := range found.members {
			if found.usage[member.ID], err = found.Cluster.Usage(ctx, member); err != nil {
				return errors.New(found.Describe(etcd.Fault{Member: member, Err: err}))
			}
		}
		if found.alarms, err = found.Cluster.Alarms(ctx, found.members[0]); err != nil {
			return err
		}
		if i := slices.IndexFunc(found.alarms, func(a etcd.Alarm) bool { return a.Kind != etcd.NoSpace }); i >= 0 {
			return state.Permanent(fmt.Errorf("etcd member %s has raised the alarm %s; replace that member first", found.alarms[i].Member, found.alarms[i].Kind))
		}
		return nil
	})
	return found, err
}

func mebibytes(size int64) string { return fmt.Sprintf("%.1f MiB", float64(size)/(1<<20)) }
