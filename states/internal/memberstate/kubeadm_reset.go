package memberstate

import (
	"context"
	"errors"
	"fmt"
	"time"

	"orchd/engine/state"
	"orchd/modules/etcd"
	"orchd/modules/kube"
	"orchd/modules/kubeadm"
	"orchd/states/internal/hoststate"
	"orchd/states/internal/kit"
	"orchd/states/site"
)

func kubeadmResetKind(s *site.Site) kit.Kind {
	return kit.Kind{
		Name:   "kubeadm.reset",
		Doc:    "Disables the kubelet, runs kubeadm reset, and wipes the host's credentials and etcd data. It refuses an etcd member.",
		Scope:  state.Targeted,
		Traits: state.Login | state.Disrupts | state.Wipes | state.LeavesReceipts,
		Needs:  kube.ToReadPublished,
		New:    func() state.State { return &reset{site: s, Timeout: 10 * time.Minute} },
	}
}

// etcdPatience is how long the last look at etcd rides out an election.
const etcdPatience = 30 * time.Second

const etcdDataKey = "etcd_data"

type reset struct {
	Timeout time.Duration `yaml:"timeout" doc:"How long kubeadm may take."`

	site *site.Site
}

func (r *reset) Validate() error { return kit.Positive("timeout", r.Timeout) }

func (r *reset) Check(ctx context.Context, call *state.Call) (state.Verdict, error) {
	name := call.Host.Name
	if call.Host.Self {
		return state.Verdict{}, state.Permanent(fmt.Errorf("orchd runs on %s and will not reset it; run it from another machine", name))
	}
	if other := call.Host.SameAs; other != "" {
		return state.Verdict{}, state.Permanent(fmt.Errorf("%s leads to the same machine as %s, so it is left alone", name, other))
	}
	machine, err := kubeadm.Examine(ctx, r.site.SSH(call.Host))
	if err != nil {
		return state.Verdict{}, err
	}
	if machine.Kubeadm == "" {
		if call.Host.Node || machine.Enrolled {
			return state.Verdict{}, errNoKubeadm(name)
		}
		call.Warn("%s has no kubeadm: whatever it keeps outside /etc/kubernetes, such as the data and keys of an etcd, is left for you to wipe", name)
	}
	if !call.Host.Node && machine.CA != nil {
		if err := r.checkOurs(ctx, name, machine.CA); err != nil {
			return state.Verdict{}, err
		}
	}
	verdict, err := hoststate.DueOnce(ctx, r.site, call, "reset, and wipe its credentials")
	if err == nil {
		verdict.Memo[etcdDataKey] = machine.EtcdData
	}
	return verdict, err
}

func errNoKubeadm(name string) error {
	return state.Permanent(fmt.Errorf(
		"%s has no working kubeadm on root's PATH, in /usr/local/bin or in /opt/bin, so its containers cannot be stopped; install it, or link it there", name))
}

// checkResettable foresees the refusal of a Node's reset, which comes when it is drained and its member has gone.
func checkResettable(ctx context.Context, s *site.Site, call *state.Call) error {
	if h := call.Host; !call.Run.Does(state.Wipes, h) || !h.Up || h.LoginError != "" {
		return nil
	}
	machine, err := kubeadm.Examine(ctx, s.SSH(call.Host))
	if err == nil && machine.Kubeadm == "" {
		err = errNoKubeadm(call.Host.Name)
	}
	return err
}

// checkOurs protects a machine that has found other work since it left.
func (r *reset) checkOurs(ctx context.Context, name string, ca []byte) error {
	client, err := r.site.Kube()
	if err != nil {
		return err
	}
	_, ours, err := client.PublishedAccess(ctx)
	if err == nil && !kubeadm.SameCA(ours, ca) {
		err = state.Permanent(fmt.Errorf("%s belongs to another cluster, so it is left alone", name))
	}
	return err
}

func (r *reset) Apply(ctx context.Context, call *state.Call) (state.Outcome, error) {
	if err := awaitNoMember(ctx, r.site, call); err != nil {
		return state.Outcome{}, fmt.Errorf("%w to reset %s: %w", state.ErrRefused, call.Host.Name, err)
	}
	ctx, cancel := context.WithTimeout(ctx, r.Timeout)
	defer cancel()
	output, err := kubeadm.Reset(ctx, hoststate.Repeatable(r.site, call), call.Memo[etcdDataKey])
	return state.Outcome{Changed: err == nil, Note: "reset", Output: output}, err
}

func awaitNoMember(ctx context.Context, s *site.Site, call *state.Call) error {
	if !s.MayBeMember(call.Host) {
		return nil
	}
	return kit.Await(ctx, call, etcdPatience, func(ctx context.Context) error {
		membership, err := s.Membership(ctx)
		if err != nil {
			return err
		}
		member, err := membership.Of(call.Host)
		switch {
		case errors.Is(err, etcd.ErrNotMember):
			return membership.Unconfirmed
		case err != nil:
			return err
		}
		return state.Permanent(fmt.Errorf("it still has etcd member %s, which etcd.member_removed removes", member))
	})
}
