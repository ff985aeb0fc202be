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

func etcdHealthyKind(s *site.Site) kit.Kind {
	return kit.Kind{
		Name:   "etcd.healthy",
		Doc:    "Waits until every etcd member, or the targeted host's, serves a linearizable read and no alarm is raised.",
		Traits: state.Looks | state.Health,
		New:    func() state.State { return &healthy{site: s, Timeout: patience} },
	}
}

type healthy struct {
	state.Probe

	All     bool          `yaml:"all" doc:"Look at every member, also where there is a target."`
	Except  []string      `yaml:"except" arg:"host" doc:"Hosts whose members need not be healthy."`
	Timeout time.Duration `yaml:"timeout" doc:"How long to wait."`

	site *site.Site
}

func (h *healthy) Validate() error { return kit.Positive("timeout", h.Timeout) }

func (h *healthy) Check(ctx context.Context, call *state.Call) (state.Verdict, error) {
	if err := h.site.RequireEtcd(); err != nil {
		return state.Verdict{}, err
	}
	ctx, cancel := context.WithTimeout(ctx, h.Timeout)
	defer cancel()
	look := h.lookAtAll
	if call.Host != nil && !h.All {
		look = h.lookAtOne
	}
	var note string
	if err := site.Poll(ctx, call, func() (err error) { note, err = look(ctx, call); return err }); err != nil {
		return state.Verdict{}, err
	}
	return kit.Satisfied(note)
}

func (h *healthy) lookAtOne(ctx context.Context, call *state.Call) (string, error) {
	if slices.Contains(h.Except, call.Host.Name) {
		return "excepted", nil
	}
	member, err := h.site.HealthyMember(ctx, call.Host)
	if member == nil {
		return notMember, err
	}
	return fmt.Sprintf("member %s is healthy", member), nil
}

func (h *healthy) lookAtAll(ctx context.Context, call *state.Call) (string, error) {
	membership, err := h.site.Membership(ctx)
	if err != nil {
		return "", err
	}
	members, err := h.wanted(membership, call.Run.Hosts)
	if err != nil {
		return "", err
	}
	if _, faults := membership.Cluster.Survey(ctx, members); len(faults) > 0 {
		if membership.Unconfirmed != nil {
			return "", fmt.Errorf("%w: %s", etcd.ErrNoQuorum, membership.Describe(faults...))
		}
		return "", errors.New(membership.Describe(faults...))
	}
	return fmt.Sprintf("%d of %d members checked and healthy", len(members), len(membership.Members)), membership.Unconfirmed
}

// wanted returns the members that must be healthy. It fails if a host's member cannot be told,
// so that this shows in the pre-checks and not once the host is drained.
func (h *healthy) wanted(membership *site.Membership, hosts []*state.Host) ([]etcd.Member, error) {
	members := slices.Clone(membership.Members)
	for _, host := range hosts {
		excepted := slices.Contains(h.Except, host.Name) || host.Maintenance != "" && host.HasRole(state.RoleEtcd)
		if !excepted && !host.HasRole(state.RoleEtcd) {
			continue
		}
		member, err := membership.Of(host)
		if errors.Is(err, state.ErrPermanent) {
			return nil, err
		}
		if err == nil && excepted {
			members = slices.DeleteFunc(members, func(m etcd.Member) bool { return m.ID == member.ID })
		}
	}
	return members, nil
}
