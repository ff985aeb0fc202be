package etcdstate

import (
	"context"
	"errors"
	"fmt"
	"time"

	"orchd/engine/state"
	"orchd/modules/etcd"
	"orchd/modules/kube"
	"orchd/states/internal/kit"
	"orchd/states/site"
)

func etcdRemovableKind(s *site.Site) kit.Kind {
	return kit.Kind{
		Name:   "etcd.removable",
		Doc:    "A pre-check: the host's member is healthy and not the last, and the others are a healthy majority. A control plane's member must be kubeadm's. It warns of an even size.",
		Scope:  state.Targeted,
		Traits: state.Looks,
		Needs:  kube.ToReadPublished,
		New:    func() state.State { return &removable{site: s, Timeout: patience} },
	}
}

type removable struct {
	state.Probe

	Force   bool          `yaml:"force" doc:"The member itself need not be healthy."`
	Timeout time.Duration `yaml:"timeout" doc:"How long to wait until etcd can spare the member."`

	site *site.Site
}

func (r *removable) Validate() error { return kit.Positive("timeout", r.Timeout) }

func (r *removable) Check(ctx context.Context, call *state.Call) (state.Verdict, error) {
	if !r.site.MayBeMember(call.Host) {
		return kit.Satisfied(notMember)
	}
	var note string
	if err := kit.Await(ctx, call, r.Timeout, func(ctx context.Context) (err error) { note, err = r.look(ctx, call); return err }); err != nil {
		return state.Verdict{}, fmt.Errorf("cannot remove the etcd member of %s: %w", call.Host.Name, err)
	}
	return kit.Satisfied(note)
}

func (r *removable) look(ctx context.Context, call *state.Call) (string, error) {
	name := call.Host.Name
	membership, member, err := checkRemoval(ctx, r.site, call.Host)
	if member == nil {
		return notMember, err
	}
	if call.Host.HasRole(state.RoleControlPlane) && r.outsideKubeadm(ctx) {
		if err := r.judgeForeign(call, *member); err != nil {
			return "", err
		}
	}
	if !r.Force {
		if err := membership.Cluster.Check(ctx, *member); err != nil {
			return "", fmt.Errorf("%s; mend it, or use `orchd remove %s --force`", membership.Describe(etcd.Fault{Member: *member, Err: err}), name)
		}
	}
	voters := len(membership.Voters())
	if !member.Learner {
		voters--
	}
	switch {
	case !call.Host.HasRole(state.RoleControlPlane) && member.Started() && !member.Learner:
		call.Warn("take %s out of the API servers' --etcd-servers, and out of ConfigMap kube-system/kubeadm-config", name)
	case call.Host.HasRole(state.RoleControlPlane):
		voters += len(call.Run.HostsWith(state.Joins))
	}
	if voters%2 == 0 {
		call.Warn("etcd is left with %d members, an even number, which survives no more failures than %d would; join another", voters, voters-1)
	}
	return fmt.Sprintf("etcd can spare member %s", member), nil
}

// outsideKubeadm is false where that cannot be read, which must not hold up an emergency.
func (r *removable) outsideKubeadm(ctx context.Context) bool {
	setup, err := r.site.Setup(ctx)
	return err == nil && !setup.Stacked()
}

// judgeForeign speaks of a control plane's member that kubeadm neither makes nor wipes, as under Kubespray.
func (r *removable) judgeForeign(call *state.Call, member etcd.Member) error {
	name := call.Host.Name
	switch {
	case len(call.Run.HostsWith(state.Joins)) > 0:
		return state.Permanent(fmt.Errorf("member %s runs outside kubeadm, so a replacement would get none and etcd would shrink; "+
			"replace %s with the tool that set etcd up, such as Kubespray", member, name))
	case !r.Force:
		return state.Permanent(fmt.Errorf("member %s runs outside kubeadm, so orchd could neither wipe it nor take it out of the API servers' --etcd-servers; "+
			"remove it with the tool that set etcd up, such as Kubespray", member))
	}
	call.Warn("etcd runs outside kubeadm: its service, data and keys on %s are left for you to wipe. "+
		"Take %[1]s out of the API servers' --etcd-servers, ConfigMap kube-system/kubeadm-config and any proxy in front of the API", name)
	return nil
}

// checkRemoval returns h's member if the cluster can spare it. It is nil with an error, or if h has none.
func checkRemoval(ctx context.Context, s *site.Site, h *state.Host) (*site.Membership, *etcd.Member, error) {
	membership, err := s.Membership(ctx)
	if err != nil {
		return nil, nil, err
	}
	if membership.Unconfirmed != nil {
		return nil, nil, fmt.Errorf("%w; %s", membership.Unconfirmed, lostQuorumAdvice(snapshotsOf(s, membership.ClusterID, "")))
	}
	member, err := membership.Of(h)
	if errors.Is(err, etcd.ErrNotMember) {
		return membership, nil, nil
	}
	if err == nil {
		_, err = membership.Cluster.CheckRemoval(ctx, membership.Roster, member.ID)
	}
	if err != nil {
		return nil, nil, permanentIfLast(err)
	}
	return membership, &member, nil
}
