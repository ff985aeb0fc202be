package view

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"orchd/engine/state"
)

// A Problem is something that is wrong, with the way to mend it. Host is empty for the cluster as a whole.
type Problem struct {
	Kind    string `json:"kind"`
	Host    string `json:"host"`
	Message string `json:"message"`
	Remedy  string `json:"remedy"`
}

// A ClusterStatus is what a Status says beside its nodes. What is nil does not exist, or is named in Unchecked.
type ClusterStatus struct {
	// Certificate is the first to expire.
	Certificate *CertificateStatus `json:"certificate"`
	Etcd        *EtcdStatus        `json:"etcd"`
	Backup      *BackupStatus      `json:"backup"`
	Runs        []RunStatus        `json:"runs"`
	// Unchecked says what could not be looked at, and why.
	Unchecked []string `json:"unchecked"`
	// HasAPI is false for plain SSH hosts.
	HasAPI bool `json:"-"`
}

// A CertificateStatus names a certificate.
type CertificateStatus struct {
	Host    string    `json:"host"`
	Path    string    `json:"path"`
	Expires time.Time `json:"expires"`
}

// An EtcdStatus has no Leader where etcd has no quorum.
type EtcdStatus struct {
	Leader  string         `json:"leader"`
	Members []MemberStatus `json:"members"`
	Alarms  []string       `json:"alarms"`
}

// A MemberStatus has its sizes in bytes. They are 0 where the member does not say.
type MemberStatus struct {
	Name    string `json:"name"`
	ID      string `json:"id"`
	Healthy bool   `json:"healthy"`
	Version string `json:"version"`
	Size    int64  `json:"size"`
	InUse   int64  `json:"in_use"`
	Quota   int64  `json:"quota"`
}

// A BackupStatus is of the newest backup.
type BackupStatus struct {
	Path  string    `json:"path"`
	Taken time.Time `json:"taken"`
}

// A RunStatus is of a run that is live or can be resumed.
type RunStatus struct {
	Run           string `json:"run"`
	Orchestration string `json:"orchestration"`
	Machine       string `json:"machine"`
	State         string `json:"state"`
}

// Versions are those of one host. One that could not be read is empty.
type Versions struct {
	ControlPlane string `json:"control_plane,omitempty"`
	Kubelet      string `json:"kubelet,omitempty"`
	OS           string `json:"os,omitempty"`
	Kernel       string `json:"kernel,omitempty"`
	Runtime      string `json:"runtime,omitempty"`
}

func versionsOf(h *state.Host) Versions {
	return Versions{
		ControlPlane: h.Facts["control_plane_version"], Kubelet: h.Facts["kubelet_version"], Runtime: h.Facts["runtime_version"],
		OS: strings.TrimSpace(h.Facts["os"] + " " + h.Facts["os_version"]), Kernel: h.Facts["kernel"],
	}
}

// tallyVersions gives one version alone, and several with the hosts that have each.
func tallyVersions(nodes []NodeStatus, of func(Versions) string) string {
	const fewEnoughToName = 3
	hosts := map[string][]string{}
	for _, node := range nodes {
		if version := of(node.Versions); version != "" {
			hosts[version] = append(hosts[version], node.Name)
		}
	}
	versions := slices.Sorted(maps.Keys(hosts))
	for i, version := range versions {
		switch names := hosts[version]; {
		case len(hosts) == 1:
		case len(names) <= fewEnoughToName:
			versions[i] += " (" + strings.Join(names, ", ") + ")"
		default:
			versions[i] += " (" + count(len(names), "node") + ")"
		}
	}
	return some(versions)
}

func writeCluster(w io.Writer, status Status, now time.Time) {
	row := func(label, text string) {
		if text != "" {
			fmt.Fprintf(w, "%-14s %s\n", label, firstLine(text))
		}
	}
	fmt.Fprintln(w)
	row("Control plane", tallyVersions(status.Nodes, func(v Versions) string { return v.ControlPlane }))
	row("Kubelets", tallyVersions(status.Nodes, func(v Versions) string { return v.Kubelet }))
	row("Runtime", tallyVersions(status.Nodes, func(v Versions) string { return v.Runtime }))
	row("OS", tallyVersions(status.Nodes, func(v Versions) string { return v.OS }))
	row("Kernel", tallyVersions(status.Nodes, func(v Versions) string { return v.Kernel }))
	cluster := status.Cluster
	if c := cluster.Certificate; c != nil {
		row("Certificates", fmt.Sprintf("the first expires on %s: %s on %s", c.Expires.Format(time.DateOnly), c.Path, c.Host))
	}
	if cluster.Etcd != nil {
		row("etcd", cluster.Etcd.describe())
	}
	if cluster.Backup != nil {
		row("Last backup", Age(now.Sub(cluster.Backup.Taken))+" ago: "+cluster.Backup.Path)
	} else if cluster.HasAPI {
		row("Last backup", "none here; `orchd run backup` takes one")
	}
	for _, run := range cluster.Runs {
		row("Run", fmt.Sprintf("%s (%s) on %s: %s", run.Run, run.Orchestration, run.Machine, run.State))
	}
	for _, what := range cluster.Unchecked {
		row("Not checked", what)
	}
}

func (e *EtcdStatus) describe() string {
	healthy := slices.DeleteFunc(slices.Clone(e.Members), func(m MemberStatus) bool { return !m.Healthy })
	text := fmt.Sprintf("%d of %s healthy, led by %s", len(healthy), count(len(e.Members), "member"), cmp.Or(e.Leader, "none"))
	if len(healthy) > 0 {
		largest := slices.MaxFunc(healthy, func(a, b MemberStatus) int { return cmp.Compare(a.Size, b.Size) })
		text += "; up to " + largest.Fullness()
	}
	if len(e.Alarms) == 0 {
		return text + "; no alarm"
	}
	return text + "; alarm " + strings.Join(e.Alarms, ", ")
}

// Fullness gives the member's size against its quota.
func (m MemberStatus) Fullness() string {
	const mebibyte = 1 << 20
	if m.Quota == 0 {
		return fmt.Sprintf("%.1f MiB", float64(m.Size)/mebibyte)
	}
	return fmt.Sprintf("%.1f of %.0f MiB", float64(m.Size)/mebibyte, float64(m.Quota)/mebibyte)
}

// Age gives a time in the one unit that suits it.
func Age(d time.Duration) string {
	const day = 24 * time.Hour
	switch {
	case d >= 2*day:
		return count(int(d/day), "day")
	case d >= 2*time.Hour:
		return count(int(d/time.Hour), "hour")
	}
	return count(int(max(d, 0)/time.Minute), "minute")
}

// writeProblems gives a problem that several hosts share once.
func writeProblems(w io.Writer, problems []Problem) {
	var shared []Problem
	hosts := map[Problem][]string{}
	for _, problem := range problems {
		host := problem.Host
		if problem.Host = ""; hosts[problem] == nil {
			shared = append(shared, problem)
		}
		hosts[problem] = append(hosts[problem], host)
	}
	if len(shared) > 0 {
		fmt.Fprintln(w, "\nProblems")
	}
	for _, problem := range shared {
		fmt.Fprintln(w, indent(strings.TrimPrefix(some(hosts[problem])+": "+problem.Message, ": "), "  "))
		fmt.Fprintln(w, indent(problem.Remedy, "    "))
	}
}
