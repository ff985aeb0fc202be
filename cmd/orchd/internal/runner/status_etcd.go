package runner

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"

	"orchd/cmd/orchd/internal/view"
	"orchd/engine/compile"
	"orchd/engine/state"
	"orchd/modules/etcd"
	"orchd/states"
	"orchd/states/site"
)

// nearlyFull is the percent of its quota from which a member is a problem.
const nearlyFull = 80

func (r *statusReport) noteEtcd(unbounded context.Context, all []*state.Host) {
	const kind, doctor = "etcd", "orchd doctor"
	ctx, cancel := context.WithTimeout(unbounded, probeTimeout)
	defer cancel()
	membership, err := r.site.Membership(ctx)
	if err != nil {
		r.problem(kind, "", doctor, "%v", err)
		return
	}
	if membership.Unconfirmed != nil {
		r.problem(kind, "", "bring back the members that are down, or: orchd rescue", "%v", etcd.ErrNoQuorum)
	}
	status := &view.EtcdStatus{Members: make([]view.MemberStatus, len(membership.Members)), Alarms: []string{}}
	r.Cluster.Etcd = status
	faults := make([]error, len(membership.Members))
	var looks sync.WaitGroup
	for i, member := range membership.Members {
		looks.Go(func() {
			usage, err := membership.Cluster.Usage(ctx, member)
			faults[i], status.Members[i] = err, view.MemberStatus{
				Name: member.Name, ID: member.ID.String(), Healthy: err == nil, Version: usage.Version, Size: usage.Size, InUse: usage.InUse, Quota: usage.Quota,
			}
		})
	}
	looks.Wait()
	isStray := func(h *state.Host) bool {
		_, err := membership.Match(h)
		return errors.Is(err, etcd.ErrNotMember) && r.audit.Hosts[h.Name] != nil && r.audit.Hosts[h.Name].RunsEtcd
	}
	split := (slices.ContainsFunc(faults, etcd.IsOtherCluster) || slices.ContainsFunc(all, isStray)) && r.noteSplit(unbounded)
	for i, member := range membership.Members {
		if member.ID == membership.Leader {
			status.Leader = member.Name
		}
		switch h, m := hostOfMember(membership, member.ID, all), status.Members[i]; {
		case h.Maintenance != "", split:
		case faults[i] != nil && h.Name == "":
			r.problem(kind, "", "start it, or: etcdctl member remove "+m.ID, "etcd member %s is not healthy: %v", member, faults[i])
		case faults[i] != nil:
			r.problem(kind, h.Name, "bring it back, or replace it: orchd remove "+h.Name+" --force", "etcd member %s is not healthy: %v", member, faults[i])
		case m.Quota > 0 && m.Size*100 >= m.Quota*nearlyFull:
			r.problem(kind, h.Name, "orchd run defrag", "its etcd member takes %s", m.Fullness())
		}
	}
	if i := slices.Index(faults, nil); i >= 0 {
		r.noteAlarms(ctx, membership, membership.Members[i], all)
	}
}

// noteSplit asks the diagnosis which members are the old ones, since it may be those that have answered so far.
func (r *statusReport) noteSplit(ctx context.Context) (noted bool) {
	j := &job{needs: compile.Needs{Diagnosis: &compile.Diagnosis{}}}
	hosts, err := r.diagnose(ctx, j, r.rememberedHosts())
	if err != nil {
		return false
	}
	for _, h := range hosts {
		if states.IsReplaced(h) {
			r.problem("etcd", h.Name, "orchd rescue", "it runs an old etcd member, or one that has lost its data, which is no part of the cluster")
			noted = true
		}
	}
	if len(j.diagnosis.Refusals) > 0 {
		r.problem("etcd", "", "orchd plan rescue", "the control planes do not agree on one etcd cluster: %s", j.diagnosis.Refusals[0])
		noted = true
	}
	return noted
}

func (r *statusReport) noteAlarms(ctx context.Context, membership *site.Membership, through etcd.Member, all []*state.Host) {
	alarms, err := membership.Cluster.Alarms(ctx, through)
	if err != nil {
		r.problem("etcd", "", "orchd doctor", "etcd member %s: %v", through, err)
	}
	for _, alarm := range alarms {
		host, remedy := hostOfMember(membership, alarm.Member, all).Name, "orchd run defrag"
		if alarm.Kind != etcd.NoSpace {
			remedy = "replace that member: orchd remove " + cmp.Or(host, "HOST") + " --force"
		}
		if status := r.Cluster.Etcd; !slices.Contains(status.Alarms, alarm.Kind) {
			status.Alarms = append(status.Alarms, alarm.Kind)
		}
		r.problem("etcd", host, remedy, "etcd has raised the alarm %s, and takes no writes", alarm.Kind)
	}
}

// hostOfMember returns a host without a name if none matches.
func hostOfMember(membership *site.Membership, id etcd.ID, hosts []*state.Host) *state.Host {
	for _, h := range hosts {
		if !h.HasRole(state.RoleEtcd) {
			continue
		}
		if member, err := membership.Match(h); err == nil && member.ID == id {
			return h
		}
	}
	return &state.Host{}
}
