package kube

import (
	"context"
	"errors"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// fewNodes is how many Nodes are cheaper to read one by one than by listing the cluster.
const fewNodes = 3

// Health is what the API says of a Node.
type Health struct {
	Node Node
	// Problem is nil if the Node is Ready, and its critical DaemonSet pods exist and are ready in this boot.
	Problem error
}

// Survey takes one look at each named Node, in a number of requests that does not grow with theirs.
func (c *Client) Survey(ctx context.Context, names []string) (map[string]Health, error) {
	if len(names) == 0 {
		return nil, nil
	}
	sets, err := c.criticalDaemonSets(ctx)
	if err != nil {
		return nil, err
	}
	var views map[string]nodeView
	if len(names) <= fewNodes {
		views, err = c.viewEach(ctx, names)
	} else {
		views, err = c.viewAll(ctx, sets)
	}
	if err != nil {
		return nil, err
	}
	health := make(map[string]Health, len(names))
	for _, name := range names {
		if view, found := views[name]; found {
			health[name] = Health{view.Node, c.checkNode(view, sets)}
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
			if p.daemon() {
				view.pods = append(view.pods, *p)
			}
		}
		return c.checkNode(view, *sets) != nil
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

// viewAll returns every Node, with only the pods of the given DaemonSets.
func (c *Client) viewAll(ctx context.Context, sets []daemonSet) (map[string]nodeView, error) {
	nodes, err := c.listNodes(ctx, "")
	if err != nil {
		return nil, err
	}
	podsOn := map[string][]pod{}
	for _, set := range sets {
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
	return views, nil
}

func (c *Client) checkNode(view nodeView, sets []daemonSet) error {
	if err := view.checkReady(); err != nil {
		return err
	}
	for i := range sets {
		if err := c.checkDaemon(view, &sets[i]); err != nil {
			return err
		}
	}
	return nil
}

// checkDaemon wants one working pod; while a DaemonSet rolls, a Node may have two.
func (c *Client) checkDaemon(view nodeView, set *daemonSet) error {
	var problem error
	for i := range view.pods {
		if p := &view.pods[i]; set.owns(p) {
			if problem = c.checkPod(view.Node, p); problem == nil {
				return nil
			}
		}
	}
	if problem == nil && set.wants(view.Node) {
		return fmt.Errorf("the critical DaemonSet %s/%s has no pod on %s", set.namespace, set.name, view.Name)
	}
	return problem
}

func (c *Client) checkPod(node Node, p *pod) error {
	if !p.ready || p.terminating {
		return fmt.Errorf("the critical pod %s on %s is not ready", p, node.Name)
	}
	before := node.Hold
	if remembered, found := c.beforeReboot.Load(node.Name); found && before == nil {
		before, _ = remembered.(*Hold)
	}
	if before != nil && before.BootID != node.BootID && slices.Contains(before.Containers, p.containers) {
		return fmt.Errorf("the critical pod %s on %s has not started since the reboot", p, node.Name)
	}
	return nil
}

func criticalContainers(pods []pod) []string {
	var containers []string
	for i := range pods {
		if p := &pods[i]; p.containers != "" && (p.mirror || p.daemon() && p.critical) {
			containers = append(containers, p.containers)
		}
	}
	return containers
}
