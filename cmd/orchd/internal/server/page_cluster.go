package server

import (
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"

	"orchd/cmd/orchd/internal/server/catalog"
	"orchd/cmd/orchd/internal/server/queue"
	"orchd/cmd/orchd/internal/view"
)

const mostProblems = 12

type clusterView struct {
	// Look is nil until the cluster has been looked at.
	Look    *look
	Looking bool
	// Runs are those that are live or unfinished.
	Runs          []view.RunRow
	Problems      []sharedProblem
	OtherProblems int
	// States counts the nodes.
	States         map[string]int
	HealthyMembers int
	nodeList
}

// A sharedProblem is one problem of several hosts. Link leads to the remedy, where the server can carry it out.
type sharedProblem struct {
	view.Problem
	Hosts []string
	Link  string
}

// lookAtCluster takes the runs from the state folder, which is more recent than any look.
func (s *Server) lookAtCluster() (v clusterView, err error) {
	const recentRuns = 10
	rows, err := s.runs.Rows("", recentRuns)
	var changed time.Time
	for _, row := range rows {
		if row.Finished.After(changed) {
			changed = row.Finished
		}
		if row.Status == view.StatusRunning || queue.Unfinished(row.Status) {
			v.Runs = append(v.Runs, row)
		}
	}
	v.Look, v.Looking = s.status.recent(changed)
	return v, err
}

func (s *Server) clusterPage(c call) error {
	v, err := s.lookAtCluster()
	if err != nil {
		return err
	}
	if v.nodeList, err = readNodeFilter(c); err != nil {
		return err
	}
	if v.Look != nil {
		v.summarize()
	}
	return s.render(c, http.StatusOK, "cluster", "Cluster", v)
}

func (v *clusterView) summarize() {
	v.Problems = share(v.Look.Problems)
	if len(v.Problems) > mostProblems {
		v.Problems, v.OtherProblems = v.Problems[:mostProblems], len(v.Problems)-mostProblems
	}
	v.States = map[string]int{}
	for _, node := range v.Look.Nodes {
		v.States[stateOf(node)]++
	}
	if etcd := v.Look.Cluster.Etcd; etcd != nil {
		v.HealthyMembers = len(slices.DeleteFunc(slices.Clone(etcd.Members), func(m view.MemberStatus) bool { return !m.Healthy }))
	}
	v.fill(v.Look.Status)
}

func share(problems []view.Problem) (shared []sharedProblem) {
	index := map[view.Problem]int{}
	for _, problem := range problems {
		host := problem.Host
		problem.Host = ""
		if _, seen := index[problem]; !seen {
			index[problem], shared = len(shared), append(shared, sharedProblem{Problem: problem, Link: linkTo(problem.Remedy)})
		}
		if i := index[problem]; host != "" {
			shared[i].Hosts = append(shared[i].Hosts, host)
		}
	}
	return shared
}

var remedyCommand = regexp.MustCompile(`orchd (?:resume (\d{8}-[\w-]+)|(?:plan )?(rescue)|remove (\S+) --force|run ([\w-]+)((?: \w+=[\w.-]+)*)(?: --limit (\S+))?)`)

// linkTo finds the page for the first command in a remedy, or returns "".
func linkTo(remedy string) string {
	match := remedyCommand.FindStringSubmatch(remedy)
	if match == nil {
		return ""
	}
	run, rescue, removed := match[1], match[2], match[3]
	switch {
	case run != "":
		return "/runs/" + run
	case rescue != "":
		return "/new/rescue"
	case removed != "":
		return formFor(catalog.Order{Orchestration: "force-removal", Params: map[string]string{"target": removed}})
	}
	return formFor(catalog.Order{Orchestration: match[4], Params: catalog.ParseArgs(strings.Fields(match[5])), Limit: match[6]})
}
