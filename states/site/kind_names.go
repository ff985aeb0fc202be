package site

import "orchd/engine/state"

// The names under which a caller that fills state.Run.Uses by hand tells a Site what its run does.
// A run that the engine makes tells it by traits.
const (
	MemberRemovedKind = "etcd.member_removed"
	NodeRemovedKind   = "kube.node_removed"
	JoinKind          = "kubeadm.join"
	RecreateKind      = "recreate.begin"
)

var kindNames = map[state.Traits]string{
	state.RemovesMember: MemberRemovedKind, state.RemovesNode: NodeRemovedKind, state.Joins: JoinKind, state.Recreates: RecreateKind,
}

func does(run *state.Run, trait state.Traits, h *state.Host) bool {
	return run.Does(trait, h) || run.Plans(kindNames[trait], h)
}

// hostsWith may list a host twice.
func hostsWith(run *state.Run, trait state.Traits) []*state.Host {
	return append(run.HostsWith(trait), run.Uses[kindNames[trait]]...)
}
