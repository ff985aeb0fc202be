package memberstate

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"time"

	"orchd/engine/state"
	"orchd/modules/kube"
	"orchd/modules/kubeadm"
	"orchd/modules/ssh"
	"orchd/states/internal/kit"
	"orchd/states/site"
)

func kubeadmJoinKind(s *site.Site) kit.Kind {
	return kit.Kind{
		Name:   "kubeadm.join",
		Doc:    "Joins the host to the cluster with a token of its own. A join that fails is undone.",
		Scope:  state.Targeted,
		Traits: state.Login | state.Disrupts | state.Joins | state.Updates | state.LeavesReceipts,
		Needs:  toJoin,
		New:    func() state.State { return &join{Entry: Entry{site: s}, Timeout: 10 * time.Minute} },
	}
}

// tidyTimeout bounds what must still happen when the join has used up its own time.
const tidyTimeout = 3 * time.Minute

// join keeps no memo: the host itself is marked for as long as a join is unfinished.
type join struct {
	Entry `yaml:",inline"`

	IgnorePreflight []string      `yaml:"ignore_preflight" doc:"kubeadm's preflight checks whose errors are only warnings."`
	Timeout         time.Duration `yaml:"timeout" doc:"How long kubeadm may take. The token lives as long."`
}

func (j *join) Validate() error {
	return errors.Join(kit.Positive("timeout", j.Timeout), kubeadm.ValidatePatches(j.Patches))
}

func (j *join) Check(ctx context.Context, call *state.Call) (state.Verdict, error) {
	s, err := readJoinFacts(ctx, j.site, call.Host)
	if err != nil {
		return state.Verdict{}, err
	}
	switch {
	case s.joined() && s.spare.Unsettled:
		return state.Verdict{Note: "finish an earlier join"}, nil
	case s.joined():
		return kit.Satisfied("already a Node")
	}
	return state.Verdict{Note: "join as " + j.Role + " at " + s.setup.Version()}, s.checkVacant()
}

func (j *join) Apply(ctx context.Context, call *state.Call) (state.Outcome, error) {
	output, err := j.join(ctx, call)
	if err == nil {
		err = j.deleteToken(ctx, call)
	}
	if err == nil {
		err = j.settleIn(ctx, call)
	}
	return state.Outcome{Changed: err == nil, Note: "joined as " + j.Role, Output: output}, err
}

// Release undoes a join that was cut short, and deletes the token. A host that has joined stays.
func (j *join) Release(ctx context.Context, call *state.Call) error {
	return errors.Join(j.abandon(ctx, call), j.deleteToken(ctx, call))
}

func (j *join) deleteToken(ctx context.Context, call *state.Call) error {
	planes, err := j.controlPlanes(ctx, call)
	for _, plane := range planes {
		if err = kubeadm.DeleteToken(ctx, plane, tokenID(call)); err == nil {
			return nil
		}
	}
	return fmt.Errorf("the bootstrap token %s was not deleted, and expires within %s: %w", tokenID(call), j.Timeout, err)
}

// tokenID is the same in every run, so that a later one deletes what a lost one left.
func tokenID(call *state.Call) string { return kubeadm.TokenID("orchd joins " + call.Host.Name) }

// join makes an attempt, and undoes it if it fails.
func (j *join) join(ctx context.Context, call *state.Call) (output string, err error) {
	attempt, cancel := context.WithTimeout(ctx, j.Timeout)
	defer cancel()
	output, err = j.attempt(attempt, call)
	if err == nil || errors.Is(err, ssh.ErrConnectionLost) {
		return output, err
	}
	// A member that was added and never came up would stand in the way of everything else.
	if undoErr := j.tidy(context.WithoutCancel(ctx), call); undoErr != nil {
		err = fmt.Errorf("%w\nit could not be undone either; `orchd resume` or `orchd remove %s --force` tries again: %w", err, call.Host.Name, undoErr)
	}
	return output, err
}

// attempt takes up what an earlier one has left, even one of another run.
func (j *join) attempt(ctx context.Context, call *state.Call) (string, error) {
	if err := kubeadm.AwaitJoin(ctx, j.site.SSH(call.Host)); err != nil {
		return "", err
	}
	s, err := readJoinFacts(ctx, j.site, call.Host)
	if err != nil || s.joined() {
		return "", err
	}
	if s.spare.HalfJoined {
		if err := j.undo(ctx, call, s); err != nil {
			return "", err
		}
		if s, err = readJoinFacts(ctx, j.site, call.Host); err != nil {
			return "", err
		}
	}
	order, err := j.prepare(ctx, call, s)
	if err != nil {
		return "", err
	}
	call.Waiting("kubeadm join")
	return order.Run(ctx)
}

func (j *join) prepare(ctx context.Context, call *state.Call, s *joinFacts) (order kubeadm.Join, err error) {
	p, err := j.readPattern(ctx, call, s)
	if err != nil {
		return order, err
	}
	profile, err := j.profile(ctx, s)
	if err == nil {
		err = errors.Join(s.checkVacant(), j.checkFit(ctx, s, p, false, s.versionProblem()))
	}
	if err != nil {
		return order, kit.Refused(err)
	}
	order = kubeadm.Join{Setup: s.setup, Spare: s.spare, Taints: taintsOf(profile), IgnorePreflight: j.IgnorePreflight, Receipt: freshReceipt(call)}
	order.Patches, order.Socket, order.Virtual = j.Patches, p.socket, p.virtual
	if !j.drops("node-ip") {
		order.NodeIP = p.kubelet.NodeIP
	}
	for i, plane := range p.planes {
		if j.controlPlane() {
			order.Model = &p.planes[i]
		}
		if order.Token, err = s.setup.CreateToken(ctx, plane, tokenID(call), j.Timeout); err == nil {
			break
		}
	}
	return order, err
}

// freshReceipt lets kubeadm outlive orchd. An attempt whose result nobody saw is undone and made anew, under another.
func freshReceipt(call *state.Call) string {
	if call.Repeat {
		return call.Key + "-" + rand.Text()[:8]
	}
	return call.Key
}

// taintsOf gives the taints to register with, so that no pod lands on a reserved Node before they are set.
func taintsOf(profile *kube.Profile) *[]kubeadm.Taint {
	if profile == nil {
		return nil
	}
	taints := make([]kubeadm.Taint, len(profile.Taints))
	for i, taint := range profile.Taints {
		taints[i] = kubeadm.Taint{Key: taint.Key, Value: taint.Value, Effect: string(taint.Effect)}
	}
	return &taints
}

// settleIn gives the new Node its labels and taints.
func (j *join) settleIn(ctx context.Context, call *state.Call) error {
	s, err := readJoinFacts(ctx, j.site, call.Host)
	if err != nil {
		return err
	}
	profile, err := j.profile(ctx, s)
	if err == nil && profile != nil {
		err = s.client.ApplyProfile(ctx, call.Host.Name, *profile)
	}
	// A recreated Node stays out of service until it is validated.
	if err == nil && profile != nil && profile.Name == call.Host.Name && returns(call) {
		err = s.client.HoldRecreated(ctx, call.Run.ID, *profile)
	}
	if err == nil {
		err = s.client.ForgetDeparture(ctx, call.Host.Name)
	}
	if err != nil {
		return err
	}
	return kubeadm.Settle(ctx, s.spare)
}
