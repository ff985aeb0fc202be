package server

import (
	"math"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"orchd/cmd/orchd/internal/server/runs"
	"orchd/cmd/orchd/internal/view"
)

const (
	nodesPerPage = 100
	// historyDepth is how many of the newest runs are searched for a node.
	historyDepth = 500
)

type node struct {
	view.NodeStatus
	State string
}

// stateOf never says ready of a node that could not be judged.
func stateOf(n view.NodeStatus) string {
	switch {
	case n.Maintenance != "":
		return "maintenance"
	case n.Down != "":
		return "down"
	case n.NeedsUpdate:
		return "needs_update"
	case n.Unknown != "":
		return "unknown"
	}
	return "ready"
}

// A nodeList is one page of the nodes that pass a filter, by group.
type nodeList struct {
	Search, Group, State string
	skip                 int

	Groups            []nodeGroup
	Matches, From, To int
	// Previous and Next are links, or empty.
	Previous, Next string
}

type nodeGroup struct {
	view.GroupStatus
	Shown []node
}

func readNodeFilter(c call) (l nodeList, err error) {
	query := c.URL.Query()
	l = nodeList{Search: query.Get("q"), Group: query.Get("group"), State: query.Get("state")}
	l.skip, err = c.number("skip", 0)
	l.skip = min(l.skip, math.MaxInt32)
	return l, err
}

func (l *nodeList) passes(n node) bool {
	if l.Group != "" && n.Group != l.Group || l.State != "" && n.State != l.State {
		return false
	}
	v := n.Versions
	text := strings.ToLower(strings.Join(append([]string{n.Name, n.Group, v.Kubelet, v.OS, v.Kernel, v.Runtime, n.Down}, n.Reasons...), " "))
	return !slices.ContainsFunc(strings.Fields(strings.ToLower(l.Search)), func(word string) bool { return !strings.Contains(text, word) })
}

func (l *nodeList) fill(status view.Status) {
	byGroup := map[string][]node{}
	for _, n := range status.Nodes {
		if n := (node{n, stateOf(n)}); l.passes(n) {
			byGroup[n.Group] = append(byGroup[n.Group], n)
		}
	}
	for _, group := range append(slices.Clone(status.Groups), view.GroupStatus{}) {
		nodes := byGroup[group.Name]
		from := min(len(nodes), max(0, l.skip-l.Matches))
		to := min(len(nodes), max(0, l.skip-l.Matches+nodesPerPage))
		if l.Matches += len(nodes); from < to {
			l.Groups = append(l.Groups, nodeGroup{group, nodes[from:to]})
		}
	}
	link := func(skip int) string {
		return "/?" + url.Values{"q": {l.Search}, "group": {l.Group}, "state": {l.State}, "skip": {strconv.Itoa(skip)}}.Encode() + "#nodes"
	}
	if l.From, l.To = l.skip+1, min(l.Matches, l.skip+nodesPerPage); l.skip > 0 {
		l.Previous = link(max(0, l.skip-nodesPerPage))
	}
	if l.To < l.Matches {
		l.Next = link(l.To)
	}
}

type nodeView struct {
	Name string
	Look *look
	// Node is nil if the look has not found it.
	Node     *node
	Problems []sharedProblem
	Visits   []runs.Visit
	Depth    int
}

// nodePage also shows a node that has been removed, for its history.
func (s *Server) nodePage(c call) error {
	cluster, err := s.lookAtCluster()
	if err != nil {
		return err
	}
	v := nodeView{Name: c.id(), Look: cluster.Look, Depth: historyDepth}
	if v.Look != nil {
		if i := slices.IndexFunc(v.Look.Nodes, func(n view.NodeStatus) bool { return n.Name == v.Name }); i >= 0 {
			v.Node = &node{v.Look.Nodes[i], stateOf(v.Look.Nodes[i])}
		}
		v.Problems = share(slices.DeleteFunc(slices.Clone(v.Look.Problems), func(p view.Problem) bool { return p.Host != v.Name }))
	}
	if v.Visits, err = s.runs.Visits(v.Name, historyDepth); err != nil {
		return err
	}
	return s.render(c, http.StatusOK, "node", v.Name, v)
}
