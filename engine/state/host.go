package state

import (
	"slices"
	"time"
)

// The roles that a host can have.
const (
	RoleControlPlane = "control-plane"
	RoleEtcd         = "etcd"
	RoleWorker       = "worker"
)

// A Host is a machine as discovery found it. A run stores its hosts, so the JSON names are a
// stored format. Expressions see the same fields under the same names.
type Host struct {
	Name    string   `json:"name"`
	Address string   `json:"address,omitempty"`
	Roles   []string `json:"roles,omitempty"`
	Group   string   `json:"group,omitempty"`
	Zone    string   `json:"zone,omitempty"`
	// Labels are those of the Node.
	Labels map[string]string `json:"labels,omitempty"`
	// Facts are what the host says of itself: os, os_family, os_version, kernel, arch, boot_id and more.
	Facts map[string]string `json:"facts,omitempty"`

	// Node says that the cluster has a Node of this name.
	Node bool `json:"node,omitempty"`
	// Created is when the Node was created.
	Created time.Time `json:"created,omitzero"`
	// Spare says that the host is neither a Node nor an etcd member; MayBecome lists its declared roles.
	Spare     bool     `json:"spare,omitempty"`
	MayBecome []string `json:"may_become,omitempty"`
	// RemovedAs is the role that a host which is no Node had when orchd removed it.
	// An emergency run also sees it on a Node that has merely registered again.
	RemovedAs string `json:"removed_as,omitempty"`
	// ReplacedBy is the spare that began to join in a removed host's place. ReplacementDue says that it has not finished.
	ReplacedBy     string `json:"replaced_by,omitempty"`
	ReplacementDue bool   `json:"replacement_due,omitempty"`
	// SameAs is the other host that this one's name or address leads to.
	SameAs string `json:"same_as,omitempty"`
	// Self says that orchd itself runs on this host.
	Self bool `json:"self,omitempty"`

	// Up says that the host answers on its SSH port.
	Up bool `json:"up,omitempty"`
	// LoginError is why commands cannot run on a host that is up: its host key, the login or sudo.
	LoginError string `json:"login_error,omitempty"`
	// Down is why the host is out of service: it is not up, its Node is not Ready, or it is quarantined or in maintenance.
	Down string `json:"down,omitempty"`
	// Maintenance says who took the host out of service on purpose, when and why.
	Maintenance string `json:"maintenance,omitempty"`
	// Unfinished says that an earlier run cordoned the Node, and nobody has put it back.
	Unfinished bool `json:"unfinished,omitempty"`
	// Uncordoned says that somebody has lifted an earlier run's cordon, so the Node is in service.
	// Only a host in a stored run can be both this and Unfinished.
	Uncordoned bool `json:"uncordoned,omitempty"`
	// Rebooted says that the earlier run also rebooted it, and that nothing has come since that asks for another reboot.
	Rebooted bool `json:"rebooted,omitempty"`
	// Recreating says that an earlier run began to rebuild the host, and has not put it back. It keeps its roles without a Node.
	Recreating bool `json:"recreating,omitempty"`
	// MigrationDue says that an earlier run updated the Node and never ran its migrations.
	MigrationDue bool `json:"migration_due,omitempty"`
	// RolledBack is the last run that was rolled back on the host.
	RolledBack string `json:"rolled_back,omitempty"`
	// ChangedBy is the run that a rollback takes back, if the host still holds some of its changes. Other runs leave it empty.
	ChangedBy string `json:"changed_by,omitempty"`

	NeedsUpdate bool     `json:"needs_update,omitempty"`
	Reasons     []string `json:"reasons,omitempty"`
	// UpdateUnknown is why nobody can tell whether the host needs an update.
	UpdateUnknown string `json:"update_unknown,omitempty"`
	// RolloutDue is the next rollout_after that is still to come.
	RolloutDue time.Time `json:"rollout_due,omitzero"`
	// Drift lists how its control plane and its kubelet differ from the cluster's configuration with the pillar over it,
	// and DriftUnknown is why nobody can tell. Only a run that asks has them.
	Drift        []string `json:"drift,omitempty"`
	DriftUnknown string   `json:"drift_unknown,omitempty"`
	// Route lists the versions through which an upgrade takes the cluster, its target last. Hops are those before the target
	// for which kubeadm has yet to run on this host, and KubeletHops those that its kubelet must take too. Only a run that asks has them.
	Route       []string `json:"route,omitempty"`
	Hops        []string `json:"hops,omitempty"`
	KubeletHops []string `json:"kubelet_hops,omitempty"`
	// Remedies lists what the route of a rescue does on the host. Only a run that asks for a diagnosis has them.
	Remedies []string `json:"remedies,omitempty"`
}

// HasRole reports whether the host has the role now.
func (h *Host) HasRole(role string) bool { return slices.Contains(h.Roles, role) }

// LeftCordoned reports whether an earlier run took the host out of service, and it still is.
func (h *Host) LeftCordoned() bool { return h.Unfinished && !h.Uncordoned }
