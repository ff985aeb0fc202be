package kube

import (
	"context"
	"maps"
	"regexp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"orchd/modules/kubeadm/layout"
)

var (
	// ownLabel matches the labels that describe one machine, or that a controller sets.
	ownLabel = regexp.MustCompile(`^(kubernetes\.io/(hostname|arch|os)$|node\.kubernetes\.io/(instance-type|windows-build)$|` +
		`([^/]*\.)?(beta\.kubernetes\.io|feature\.node\.kubernetes\.io|nvidia\.com|orchd\.io)/|topology\.[^/]*/|[^/]*/nodename$)`)
	// lastingLabel matches those of them that an operator may have set, and that still hold for the same host.
	lastingLabel = regexp.MustCompile(`^(topology\.[^/]*|failure-domain\.beta\.kubernetes\.io|([^/]*\.)?nvidia\.com)/|/instance-type$`)
	// ownTaint matches the taints that controllers set.
	ownTaint = regexp.MustCompile(`^((node\.kubernetes\.io|node\.cloudprovider\.kubernetes\.io|node\.cilium\.io|karpenter\.sh|orchd\.io)/|` +
		`ToBeDeletedByClusterAutoscaler$|DeletionCandidateOfClusterAutoscaler$)`)
)

// A Profile is what an operator has made of a Node, less what orchd has done to it for the moment.
// The ledger keeps it, so the JSON names are a stored format.
type Profile struct {
	Name     string            `json:"name"`
	Labels   map[string]string `json:"labels,omitempty"`
	Taints   []corev1.Taint    `json:"taints,omitempty"`
	Cordoned bool              `json:"cordoned,omitempty"`
}

// Profile returns the Node's.
func (n Node) Profile() Profile {
	p := Profile{Name: n.Name, Labels: maps.Clone(n.Labels), Cordoned: n.Cordoned, Taints: n.operatorTaints()}
	maps.DeleteFunc(p.Labels, func(key, _ string) bool { return ownLabel.MatchString(key) && !lastingLabel.MatchString(key) })
	if n.Hold != nil && n.Hold.Cordoned {
		p.Cordoned = false
	}
	if n.Hold != nil && n.Hold.Excluded {
		delete(p.Labels, corev1.LabelNodeExcludeBalancers)
	}
	return p
}

func (n Node) operatorTaints() []corev1.Taint {
	return slices.DeleteFunc(slices.Clone(n.taints), func(t corev1.Taint) bool { return ownTaint.MatchString(t.Key) })
}

// ControlPlane reports whether the profile is a control plane's.
func (p Profile) ControlPlane() bool {
	_, labelled := p.Labels[layout.ControlPlaneLabel]
	return labelled
}

// ApplyProfile gives a Node the profile's labels and taints, and removes the others, but for those of its
// machine or of controllers. A Node of the profile's own name also gets back its cordon, and those of its machine that it lacks.
func (c *Client) ApplyProfile(ctx context.Context, name string, p Profile) error {
	return c.editNode(ctx, name, func(node Node, patch *nodePatch) error {
		// Storage drivers pin volumes by labels of their own whose value is the Node's name.
		own := func(key string) bool {
			return ownLabel.MatchString(key) || node.Labels[key] == name || p.Labels[key] == p.Name
		}
		for key := range node.Labels {
			if _, wanted := p.Labels[key]; !wanted && !own(key) {
				patch.Metadata.Labels[key] = nil
			}
		}
		for key, value := range p.Labels {
			if _, has := node.Labels[key]; !own(key) || p.Name == name && !has {
				patch.Metadata.Labels[key] = &value
			}
		}
		taints := slices.DeleteFunc(slices.Clone(node.taints), func(t corev1.Taint) bool { return !ownTaint.MatchString(t.Key) })
		patch.Spec.Taints = new(append(taints, p.Taints...))
		if p.Cordoned && p.Name == name {
			patch.Spec.Unschedulable = new(true)
		}
		return nil
	})
}
