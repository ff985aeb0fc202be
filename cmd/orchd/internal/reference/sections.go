package reference

import (
	"slices"

	"orchd/engine/state"
)

// forUsers names the kinds and policies that make sense by themselves. All others are parts of the built-ins.
var forUsers = []string{
	"assert", "cmd.local", "cmd.run", "http.wait", "ssh.ready",
	"file.absent", "file.managed", "files.managed", "pkg.installable", "pkg.installed", "pkg.staged", "pkg.upgraded",
	"backup.copied", "backup.saved", "backup.verified", "etcd.defragmented", "etcd.disarmed", "static_pod.restarted",
	"service.exists", "service.restarted", "service.running", "service.stopped", "host.poweroff", "host.reboot", "host.rebootable",
	"etcd.healthy", "etcd.snapshot", "kubeadm.certificates",
	"kube.cordon", "kube.drain", "kube.drainable", "kube.healthz", "kube.permitted", "kube.ready", "kube.uncordon", "kube.validate",
	"etcd.leader_last", "gates.open", "kube.budgets_allow", "kube.undisturbed", "windows.open",
}

// A section is a part of the page of kinds.
type section struct {
	title, intro string
	entries      []entry
}

func sections(catalog *state.Catalog) []section {
	kinds, kindParts := divide(kindEntries(catalog))
	policies, policyParts := divide(policyEntries(catalog))
	return []section{
		{"Kinds for your orchestrations", "Each of these does one job, and makes sense by itself in a state, a block or a hook.", kinds},
		{"Policies for your orchestrations", "Admission policies go under `admit`, and decide during the run which waiting host may start.", policies},
		{"Kinds that are parts of the built-ins", "You meet these in plans and in exported copies. Your files may use them too, but most rely on the steps that stand around them in a built-in.", kindParts},
		{"Policies that are parts of the built-ins", "These keep the order between the control planes and the workers of a built-in roll.", policyParts},
	}
}

func divide(entries []entry) (users, parts []entry) {
	for _, e := range entries {
		if slices.Contains(forUsers, e.name) {
			users = append(users, e)
		} else {
			parts = append(parts, e)
		}
	}
	return users, parts
}
