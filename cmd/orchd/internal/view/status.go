package view

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"text/tabwriter"
	"time"

	"orchd/engine/state"
)

// The statuses of a group.
const (
	groupReady       = "Ready"
	groupNeedsUpdate = "NeedsUpdate"
	groupUnknown     = "Unknown"
)

// A Status says which groups and nodes need an update and why, and what is wrong.
type Status struct {
	Groups   []GroupStatus `json:"groups"`
	Nodes    []NodeStatus  `json:"nodes"`
	Cluster  ClusterStatus `json:"cluster"`
	Problems []Problem     `json:"problems"`
}

// A GroupStatus counts a group's hosts. One that is down may also need an update; the other counts do not overlap.
type GroupStatus struct {
	Name       string `json:"name"`
	Status     string `json:"status"`
	NeedUpdate int    `json:"need_update"`
	Ready      int    `json:"ready"`
	Down       int    `json:"down"`
	// Unknown counts the hosts in service of which nobody can tell whether they need an update.
	Unknown int `json:"unknown"`
	Nodes   int `json:"nodes"`
}

// A NodeStatus is one host in a Status.
type NodeStatus struct {
	Name        string    `json:"name"`
	Group       string    `json:"group"`
	NeedsUpdate bool      `json:"needs_update"`
	Reasons     []string  `json:"reasons"`
	Down        string    `json:"down,omitempty"`
	Unknown     string    `json:"unknown,omitempty"`
	RolloutDue  time.Time `json:"rollout_due,omitzero"`
	Maintenance string    `json:"maintenance,omitempty"`
	Versions    Versions  `json:"versions"`
	Drift       []string  `json:"drift,omitempty"`

	core bool
}

// CountByGroup counts the hosts of each group that has any, in the order of the hosts. Spares are in no group.
func CountByGroup(hosts []*state.Host) []GroupStatus {
	groups, index := []GroupStatus{}, map[string]int{}
	for _, h := range hosts {
		if h.Group == "" {
			continue
		}
		if _, seen := index[h.Group]; !seen {
			index[h.Group], groups = len(groups), append(groups, GroupStatus{Name: h.Group, Status: groupReady})
		}
		groups[index[h.Group]].add(h)
	}
	return groups
}

func (g *GroupStatus) add(h *state.Host) {
	g.Nodes++
	if h.Down != "" {
		g.Down++
	}
	switch {
	case h.NeedsUpdate:
		g.NeedUpdate++
		g.Status = groupNeedsUpdate
	case h.Down != "":
	case h.UpdateUnknown != "":
		if g.Unknown++; g.NeedUpdate == 0 {
			g.Status = groupUnknown
		}
	default:
		g.Ready++
	}
}

// NewStatus describes the hosts, with their secrets masked.
func NewStatus(hosts []*state.Host, mask func(string) string) Status {
	status := Status{
		Groups: CountByGroup(hosts), Nodes: make([]NodeStatus, len(hosts)),
		Cluster: ClusterStatus{Runs: []RunStatus{}, Unchecked: []string{}}, Problems: []Problem{},
	}
	for i, h := range hosts {
		reasons := make([]string, len(h.Reasons))
		for j, reason := range h.Reasons {
			reasons[j] = mask(reason)
		}
		status.Nodes[i] = NodeStatus{
			Name: h.Name, Group: h.Group, NeedsUpdate: h.NeedsUpdate, Reasons: reasons,
			Down: mask(h.Down), Unknown: mask(h.UpdateUnknown), RolloutDue: h.RolloutDue.UTC(), core: isCore(h),
			Maintenance: mask(h.Maintenance), Versions: versionsOf(h),
		}
	}
	return status
}

// isCore reports whether updates cannot do without the host.
func isCore(h *state.Host) bool {
	return h.HasRole(state.RoleControlPlane) || h.HasRole(state.RoleEtcd)
}

// WriteStatus prints the table of groups, the nodes that need attention, the rollouts to come, the cluster, its problems and the verdict.
func WriteStatus(w io.Writer, status Status) error {
	w = Plain(w)
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "NAME\tSTATUS\tNEEDUPDATE\tREADY\tDOWN\tNODES")
	var stale, unknown int
	for _, g := range status.Groups {
		fmt.Fprintf(table, "%s\t%s\t%d\t%d\t%d\t%d\n", firstLine(g.Name), g.Status, g.NeedUpdate, g.Ready, g.Down, g.Nodes)
		stale, unknown = stale+g.NeedUpdate, unknown+g.Unknown
	}
	if err := table.Flush(); err != nil {
		return err
	}
	writeNodes(w, status.Nodes)
	writeRollouts(w, status.Nodes)
	writeCluster(w, status, time.Now())
	writeProblems(w, status.Problems)
	_, err := fmt.Fprintf(w, "\n%s\n", statusVerdict(stale, unknown))
	return err
}

func writeNodes(w io.Writer, nodes []NodeStatus) {
	gap := "\n"
	for _, node := range nodes {
		remarks := slices.Clone(node.Reasons)
		switch {
		case node.Maintenance != "":
			remarks = append(remarks, "in maintenance "+node.Maintenance, "to put it back: orchd maintenance end "+node.Name)
		case node.Down != "" && node.core:
			remarks = append(remarks, "down, so an update is refused until it is mended or removed: "+node.Down)
		case node.Down != "":
			remarks = append(remarks, "down, so an update leaves it out: "+node.Down)
		}
		if node.Unknown != "" && node.Unknown != node.Down && node.Maintenance == "" {
			remarks = append(remarks, "unknown: "+node.Unknown)
		}
		if len(remarks) == 0 {
			continue
		}
		fmt.Fprintf(w, "%s%s (%s)\n", gap, node.Name, firstLine(node.Group))
		for _, remark := range remarks {
			fmt.Fprintln(w, indent(remark, "  "))
		}
		gap = ""
	}
}

func writeRollouts(w io.Writer, nodes []NodeStatus) {
	groups := map[string][]string{}
	for _, node := range nodes {
		due, name := node.RolloutDue.Format(time.RFC3339), firstLine(node.Group)
		if !node.RolloutDue.IsZero() && !slices.Contains(groups[due], name) {
			groups[due] = append(groups[due], name)
		}
	}
	if len(groups) > 0 {
		fmt.Fprintln(w)
	}
	for _, due := range slices.Sorted(maps.Keys(groups)) {
		fmt.Fprintf(w, "A rollout is due at %s: %s\n", due, some(groups[due]))
	}
}

func statusVerdict(stale, unknown int) string {
	undecided := "Cannot tell whether an update is required on " + count(unknown, "node") + "."
	required := "An update is required on " + count(stale, "node") + "."
	switch {
	case stale > 0 && unknown > 0:
		return required + " " + undecided
	case stale > 0:
		return required
	case unknown > 0:
		return undecided
	}
	return "No rolling update required."
}
