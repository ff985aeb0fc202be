package kube

import (
	"context"
	"errors"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// fewNodes is how many Nodes are cheaper to read one by one than by listing the cluster.
const fewNodes = 3

// Health is what the API says of a Node.
type Health struct {
	Node Node
	// Problem is nil if the Node is Ready and there are no Faults.
	Problem error
	// Faults has the static pods, the critical DaemonSet pods and those that were ready before, where they
	// are missing or not ready in this boot. What the Node's Baseline excuses is left out.
	Faults []*PodFault
	// Working has those of them that are said to be ready, and Residents all that the Node has.
	Working, Residents []*Resident
}

// Survey takes one look at each named Node, in a number of requests that grows only with the control planes and the changed Nodes among them.
func (c *Client) Survey(ctx context.Context, names []string) (map[string]Health, error) {
	if len(names) == 0 {
		return nil, nil
	}
	sets, err := c.daemonSets(ctx)
	if err != nil {
		return nil, err
	}
	var views map[string]nodeView
	if len(names) <= fewNodes {
		views, err = c.viewEach(ctx, names)
	} else {
		views, err = c.viewAll(ctx, names, sets)
	}
	if err != nil {
		return nil, err
	}
	health := make(map[string]Health, len(names))
	for _, name := range names {
		if view, found := views[name]; found {
			health[name] = c.checkNode(view, sets)
		} else {
			health[name] = Health{Problem: noSuchNode(name)}
		}
	}
	return health, nil
}

// PollHealth is Poll for a look that cannot pass while Survey finds a problem with the Node.
func (c *Client) PollHealth(ctx context.Context, node string, waiting func(string), look func(context.Context) error) error {
	return c.pollNode(ctx, node, waiting, look, func(v *clusterView) bool {
		sets := c.daemons.sets.Load()
		if sets == nil || v.nodes[node] == nil {
			return false
		}
		view := nodeView{Node: *v.nodes[node]}
		for p := range v.pods.on(node) {
			if p.resident != nil {
				view.pods = append(view.pods, *p)
			}
		}
		return c.checkNode(view, *sets).Problem != nil
	})
}

func (c *Client) viewEach(ctx context.Context, names []string) (map[string]nodeView, error) {
	views := map[string]nodeView{}
	for _, name := range names {
		switch view, err := c.view(ctx, name); {
		case err == nil:
			views[name] = view
		case !errors.Is(err, ErrNotFound):
			return nil, err
		}
	}
	return views, nil
}

// viewAll returns every Node. A worker that orchd has not touched comes with only its critical DaemonSet pods.
func (c *Client) viewAll(ctx context.Context, names []string, sets []daemonSet) (map[string]nodeView, error) {
	nodes, err := c.listNodes(ctx, "")
	if err != nil {
		return nil, err
	}
	podsOn := map[string][]pod{}
	for _, set := range sets {
		if !set.critical {
			continue
		}
		pods, err := c.listPods(ctx, set.namespace, metav1.ListOptions{LabelSelector: set.selector})
		if err != nil {
			return nil, err
		}
		for _, p := range pods {
			podsOn[p.node] = append(podsOn[p.node], p)
		}
	}
	views := make(map[string]nodeView, len(nodes))
	for _, node := range nodes {
		views[node.Name] = nodeView{node, podsOn[node.Name]}
	}
	for _, name := range names {
		if view := views[name]; view.ControlPlane || view.Hold != nil || c.Baseline(view.Node, "") != nil {
			if view.pods, err = c.podsOn(ctx, name); err != nil {
				return nil, err
			}
			views[name] = view
		}
	}
	return views, nil
}
