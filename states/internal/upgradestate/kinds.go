// Package upgradestate holds the kubeadm.* kinds that move a cluster to another version of Kubernetes.
package upgradestate

import (
	"time"

	"orchd/engine/state"
	"orchd/states/site"
)

const (
	controlPlaneKind = "kubeadm.upgrade_control_plane"
	kubeletKind      = "kubeadm.upgrade_kubelet"
)

// Kinds returns the kinds of this package. s may be nil as long as none of them is run.
func Kinds(s *site.Site) []state.Kind { return kinds(liveSite{s}) }

func kinds(w world) []state.Kind {
	goal := Goal{world: w}
	restart := Restart{Timeout: 20 * time.Minute}
	return []state.Kind{{
		Name: "kubeadm.upgradable", Traits: state.Looks,
		Doc: "Refuses a downgrade, a skipped minor version, and a run whose result would break the version-skew policy.",
		New: func() state.State { return &upgradable{Goal: goal} },
	}, {
		Name: "kubeadm.offered", Scope: state.Targeted, Traits: state.Looks | state.Login,
		Doc: "Checks that the host's package sources offer the version, without changing them.",
		New: func() state.State { return &offered{Goal: goal} },
	}, {
		Name: "kubeadm.unedited", Scope: state.Targeted, Traits: state.Looks | state.Login,
		Doc: "Checks that the patches are on the host, and that kubeadm would drop nothing from a control plane's manifests.",
		New: func() state.State { return &unedited{Goal: goal} },
	}, {
		Name: "kubeadm.installed", Scope: state.Targeted, Traits: state.Login,
		Doc: "Installs kubeadm at the version, after switching a per-minor package repository. Holds are put back.",
		New: func() state.State { return &installed{Packages{goal}} },
	}, {
		Name: controlPlaneKind, Scope: state.Targeted, Traits: state.Login | state.Disrupts,
		Doc: "Runs `kubeadm upgrade apply`, or `upgrade node` once a control plane has done that, if etcd can spare the host.",
		New: func() state.State { return &controlPlane{Goal: goal, Restart: restart} },
	}, {
		Name: "kubeadm.upgrade_node", Scope: state.Targeted, Traits: state.Login,
		Doc: "Runs `kubeadm upgrade node` on a Node that is no control plane, once every API server has the version.",
		New: func() state.State { return &node{Goal: goal} },
	}, {
		Name: kubeletKind, Scope: state.Targeted, Traits: state.Login | state.Disrupts,
		Doc: "Installs kubelet and kubectl on a drained Node, restarts the kubelet, and waits until the Node reports the version.",
		New: func() state.State { return &kubelet{Packages{goal}, restart} },
	}}
}

// Policies returns the admission policies of this package.
func Policies(s *site.Site) []state.PolicyKind {
	return []state.PolicyKind{{
		Name: "kubeadm.api_servers_first",
		Doc:  "Leaves every host out if a control plane lacks the version, as it does when a window closes halfway.",
		New:  func() state.Policy { return &apiServersFirst{Goal{world: liveSite{s}}} },
	}}
}
