package rescuestate

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"orchd/engine/state"
	"orchd/modules/etcd"
	"orchd/modules/kubeadm/layout"
	"orchd/states/internal/kit"
	"orchd/states/internal/triage"
	"orchd/states/site"
)

func rescueExpelledKind(s *site.Site) kit.Kind {
	return onHost("rescue.expelled", "Takes the host's member out of etcd, if the quorum holds without it, and sets its data aside.",
		func() state.State { return &expelled{step{s, triage.Replace, "take it out of etcd"}} })
}

type expelled struct{ step }

// awaitEtcd repeats an exchange until it succeeds, through each sound control plane in turn.
func (s step) awaitEtcd(ctx context.Context, call *state.Call, exchange func(context.Context, *etcd.Cluster) error) error {
	hosts, turn := sound(call), 0
	if len(hosts) == 0 {
		return state.Permanent(errors.New("no sound control plane answers"))
	}
	return kit.Await(ctx, call, patience, func(ctx context.Context) error {
		turn++
		access, err := triage.Reach(ctx, s.site, hosts[turn%len(hosts)])
		if err != nil {
			return err
		}
		return exchange(ctx, access.Cluster())
	})
}

func entryWith(members []etcd.Member, urls []string) (etcd.Member, bool) {
	i := slices.IndexFunc(members, func(m etcd.Member) bool { return etcd.Overlap(m.PeerHosts(), etcd.URLHosts(urls)) })
	if i < 0 {
		return etcd.Member{}, false
	}
	return members[i], true
}

func (e *expelled) Apply(ctx context.Context, call *state.Call) (state.Outcome, error) {
	member, manifest, err := triage.ReadPod(ctx, e.site.SSH(call.Host), layout.Etcd)
	if err == nil {
		manifest, err = asJoiner(manifest, "")
	}
	if err == nil {
		_, err = e.run(ctx, call, "halt etcd && place", nil, manifestLine(layout.Etcd, manifest))
	}
	if err != nil {
		return state.Outcome{}, err
	}
	err = e.awaitEtcd(ctx, call, func(ctx context.Context, cluster *etcd.Cluster) error {
		roster, err := cluster.Roster(ctx)
		if entry, listed := entryWith(roster.Members, peerURLs(member)); listed {
			return cluster.Remove(ctx, entry.ID, func(cause error) { call.Waiting("%v", cause) })
		}
		return errors.Join(err, roster.Unconfirmed)
	})
	if err == nil {
		err = e.runInData(ctx, call, "halt etcd && set_aside", "")
	}
	return changed(fmt.Sprintf("any old data is in %s/orchd/%s/old", triage.DataDir(member), call.Run.ID), err)
}
