package kube

import (
	"context"
	"errors"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"
)

// A PodSelector is a label selector, as `kubectl get -l` takes it.
type PodSelector string

// UnmarshalText checks the syntax.
func (s *PodSelector) UnmarshalText(text []byte) error {
	parsed, err := labels.Parse(string(text))
	if err != nil {
		return fmt.Errorf("%q is not a label selector such as app=backup: %w", text, err)
	}
	if parsed.Empty() {
		return errors.New("an empty selector would match every pod")
	}
	*s = PodSelector(text)
	return nil
}

// A Namespace is the name of one. The API lists no pods, and no error, for a name that cannot exist.
type Namespace string

// UnmarshalText checks the syntax.
func (n *Namespace) UnmarshalText(text []byte) error {
	if len(text) > 0 && len(validation.IsDNS1123Label(string(text))) > 0 {
		return fmt.Errorf("%q is not the name of a namespace", text)
	}
	*n = Namespace(text)
	return nil
}

// LivePods maps each Node to one of its pods that match and have not finished. An empty namespace means all.
func (c *Client) LivePods(ctx context.Context, namespace Namespace, selector PodSelector) (map[string]string, error) {
	pods, err := c.listPods(ctx, string(namespace), metav1.ListOptions{LabelSelector: string(selector)})
	byNode := map[string]string{}
	for i := range pods {
		if p := &pods[i]; p.node != "" && !p.finished() {
			byNode[p.node] = p.String()
		}
	}
	return byNode, err
}
