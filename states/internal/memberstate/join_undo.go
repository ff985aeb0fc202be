package memberstate

import (
	"context"
	"errors"
	"fmt"

	"orchd/engine/state"
	"orchd/modules/etcd"
	"orchd/modules/kubeadm"
	"orchd/states/internal/kit"
	"orchd/states/site"
)

// abandon lets a kubeadm that still runs come to its end, and undoes the join unless that succeeds.
func (j *join) abandon(ctx context.Context, call *state.Call) error {
	spare, err := examine(ctx, j.site, call.Host)
	if err == nil && spare.HalfJoined {
		call.Waiting("kubeadm join to end")
		running, cancel := context.WithTimeout(ctx, j.Timeout)
		defer cancel()
		if err = kubeadm.AwaitJoin(running, spare); err == nil {
			err = j.tidy(ctx, call)
		}
	}
	if err == nil {
		return nil
	}
	left := "the cluster's credentials"
	if j.controlPlane() {
		left = "the cluster's CA keys and an etcd member"
	}
	return fmt.Errorf("%s may be left half joined, with %s; if so, `orchd remove %[1]s --force` clears that away: %[3]w", call.Host.Name, left, err)
}

// tidy is undo with a fresh look and a time of its own.
func (j *join) tidy(ctx context.Context, call *state.Call) error {
	ctx, cancel := context.WithTimeout(ctx, tidyTimeout)
	defer cancel()
	s, err := readJoinFacts(ctx, j.site, call.Host)
	if err != nil {
		return err
	}
	return j.undo(ctx, call, s)
}

// undo makes a spare of a half-joined host again, and does nothing to any other.
func (j *join) undo(ctx context.Context, call *state.Call, s *joinFacts) error {
	if !s.spare.HalfJoined {
		return nil
	}
	call.Waiting("an unfinished join to be undone")
	if j.controlPlane() && s.setup.Stacked() {
		if err := j.removeMember(ctx, call, s.spare.Addresses); err != nil {
			return err
		}
	}
	// The mark on the host goes last, and only a stopped kubelet cannot bring the Node back.
	if err := kubeadm.StopKubelet(ctx, s.spare); err != nil {
		return err
	}
	client, node, err := findNode(ctx, j.site, call.Host.Name)
	if node != nil {
		err = client.DeleteNode(ctx, *node, kit.Waiting(call))
	}
	if err == nil {
		_, err = client.PurgePods(ctx, call.Host.Name)
	}
	if err != nil {
		return err
	}
	return kubeadm.UndoJoin(ctx, s.spare)
}

func (j *join) removeMember(ctx context.Context, call *state.Call, addresses []string) error {
	done, err := j.site.TakeTurn(ctx, call)
	if err != nil {
		return err
	}
	defer done()
	return site.Poll(ctx, call, func() error {
		membership, err := j.site.Membership(ctx)
		if err != nil {
			return err
		}
		member, err := membership.Match(call.Host, addresses...)
		if errors.Is(err, etcd.ErrNotMember) {
			return membership.Unconfirmed
		}
		if err != nil {
			return state.Permanent(err)
		}
		if err := j.site.CheckNotOvertaken(ctx); err != nil {
			return err
		}
		return membership.Cluster.Remove(ctx, member.ID, func(cause error) { call.Waiting("etcd to settle: %v", cause) })
	})
}
