package site

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"orchd/engine/state"
	"orchd/modules/etcd"
)

var errInMaintenance = errors.New("its host is in maintenance, and may go down at any moment")

func (m *Membership) inMaintenance(member etcd.Member) bool {
	h := m.hostOf(member)
	return h != nil && h.Maintenance != ""
}

// InService returns the voters whose hosts are not in maintenance.
func (m *Membership) InService() []etcd.Member { return slices.DeleteFunc(m.Voters(), m.inMaintenance) }

// othersInService is Cluster.Others, but counts on no member whose host is in maintenance.
func (m *Membership) othersInService(ctx context.Context, id etcd.ID) etcd.Others {
	present := m.Roster
	present.Members = slices.DeleteFunc(slices.Clone(m.Members), func(member etcd.Member) bool { return member.ID != id && m.inMaintenance(member) })
	others := m.Cluster.Others(ctx, present, id)
	for _, member := range m.Voters() {
		if _, found := present.Member(member.ID); !found {
			others.Voters++
			others.Faults = append(others.Faults, etcd.Fault{Member: member, Err: errInMaintenance})
		}
	}
	return others
}

// CheckSpare fails if the members in maintenance leave the quorum none to spare.
func (m *Membership) CheckSpare() error {
	var away []string
	voters := m.Voters()
	for _, member := range voters {
		if m.inMaintenance(member) {
			away = append(away, m.hostOf(member).Name)
		}
	}
	if len(away) == 0 || len(voters)-len(away) > etcd.Majority(len(voters)) {
		return nil
	}
	return state.Permanent(fmt.Errorf("%w: with %s in maintenance it has no member to spare; first `orchd maintenance end %s`, "+
		"or, in a roll, leave the control planes alone with --group workers", etcd.ErrWouldLoseQuorum, strings.Join(away, " and "), away[0]))
}
