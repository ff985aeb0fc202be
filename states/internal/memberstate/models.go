package memberstate

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"orchd/engine/state"
	"orchd/modules/kubeadm"
	"orchd/modules/kubeadm/upgrade"
)

// mostModels bounds the workers that are asked what they have in common.
const mostModels = 5

// A pattern is what a join takes over from the Nodes that are there.
type pattern struct {
	// planes are the other control planes.
	planes []kubeadm.Peer
	// models are the Nodes whose common settings the spare must have too.
	models  []kubeadm.Peer
	virtual []string
	kubelet kubeadm.Likeness
	socket  string
	// socketProblem says why there is no socket.
	socketProblem error
}

func (e *Entry) readPattern(ctx context.Context, call *state.Call, s *joinFacts) (p pattern, err error) {
	if p.planes, err = e.controlPlanes(ctx, call); err != nil {
		return p, err
	}
	p.models, p.virtual = e.models(ctx, call, p.planes), s.setup.EndpointAddresses(ctx, p.planes[0])
	p.kubelet = s.spare.KubeletLike(p.models, p.virtual)
	p.socket, p.socketProblem = kubeadm.ChooseSocket(ctx, s.spare, slices.Concat(p.models, p.planes))
	return p, ctx.Err()
}

// models returns the Node that the spare is to be like or, if that cannot be asked, others of its role.
// A recreated host has none: recreate.unedited has compared it with itself.
func (e *Entry) models(ctx context.Context, call *state.Call, planes []kubeadm.Peer) (models []kubeadm.Peer) {
	if returns(call) {
		return nil
	}
	gone := e.wipedFirst(call)
	if e.controlPlane() {
		planes = slices.DeleteFunc(slices.Clone(planes), func(p kubeadm.Peer) bool { return gone != nil && p.Name == gone.Name })
		if i := slices.IndexFunc(planes, func(p kubeadm.Peer) bool { return p.Name == e.Like }); i >= 0 {
			return planes[i : i+1]
		}
		return planes
	}
	workers := slices.DeleteFunc(slices.Clone(call.Run.Hosts), func(h *state.Host) bool {
		return !h.Node || !h.HasRole(state.RoleWorker) || !h.Up || h.LoginError != "" || h.Name == call.Host.Name || h == gone
	})
	if i := slices.IndexFunc(workers, func(h *state.Host) bool { return h.Name == e.Like }); i > 0 {
		workers[0], workers[i] = workers[i], workers[0]
	}
	for _, h := range workers[:min(len(workers), mostModels)] {
		switch peer, err := examine(ctx, e.site, h); {
		case err != nil && !call.Run.Does(state.Wipes, h):
			call.Warn("%s is not compared with %s: %v", call.Host.Name, h.Name, err)
		case err != nil || !peer.Enrolled:
		case h.Name == e.Like:
			return []kubeadm.Peer{peer}
		default:
			models = append(models, peer)
		}
	}
	return models
}

// wipedFirst returns the host that the spare is to be like, if a forced removal wipes that before the join.
// The pre-check must then go by the same models as the join will.
func (e *Entry) wipedFirst(call *state.Call) *state.Host {
	for _, h := range call.Run.Hosts {
		if h.Name == e.Like && call.Run.Does(state.Wipes, h) && !call.Run.Does(state.Drains, h) {
			return h
		}
	}
	return nil
}

// warnOfOwnFlags names what only that host's kubelet has.
func (e *Entry) warnOfOwnFlags(ctx context.Context, call *state.Call, s *joinFacts, p pattern) {
	gone := e.wipedFirst(call)
	if gone == nil {
		return
	}
	peer, err := examine(ctx, e.site, gone)
	if err != nil {
		return // it is removed by force, so it may well be broken
	}
	own := s.spare.KubeletLike([]kubeadm.Peer{peer}, p.virtual)
	if own.NodeIP != "" && p.kubelet.NodeIP == "" {
		own.Flags = append(own.Flags, "node-ip")
	}
	if len(own.Flags) > 0 {
		call.Warn("the kubelet on %s will lack --%s, which that on %s has", call.Host.Name, strings.Join(own.Flags, ", --"), gone.Name)
	}
}

// kubeletProblems lists what the spare's kubelet would lack, all of which can be mended on the host.
func (e *Entry) kubeletProblems(p pattern) (problems []string) {
	if p.socketProblem != nil {
		problems = append(problems, p.socketProblem.Error())
	}
	lost := slices.DeleteFunc(slices.Clone(p.kubelet.Flags), e.drops)
	if len(lost) > 0 {
		problems = append(problems, fmt.Sprintf("the kubelet on %s has --%s, which a new one would lack: set KUBELET_EXTRA_ARGS in /etc/default/kubelet on the spare, "+
			"by hand or in the pre-join hook, or go without with drop_kubelet_flags=%s", peerNames(p.models), strings.Join(lost, ", --"), strings.Join(lost, ",")))
	}
	return problems
}

func (e *Entry) drops(flag string) bool {
	return slices.Contains(e.DropFlags, flag) || slices.Contains(e.DropFlags, "--"+flag)
}

// sharedEdits returns what the manifests of all the models have, and those of a new control plane would not.
func sharedEdits(ctx context.Context, setup *kubeadm.Setup, models []kubeadm.Peer, patches string) ([]string, error) {
	config, err := upgrade.ParseConfig(setup.Configuration)
	if err != nil {
		return nil, err
	}
	var shared upgrade.Edits
	for i, model := range models {
		if err := kubeadm.FindPatches(ctx, model, model.Name, patches); err != nil {
			return nil, err
		}
		edits, err := upgrade.FindEdits(ctx, model, model.Name, config, patches)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", model.Name, err)
		}
		if i == 0 {
			shared = edits
		}
		if shared.KeepShared(edits); len(shared.Lines()) == 0 {
			break
		}
	}
	return shared.Lines(), nil
}

func peerNames(peers []kubeadm.Peer) string {
	names := make([]string, len(peers))
	for i, peer := range peers {
		names[i] = peer.Name
	}
	return strings.Join(names, ", ")
}
