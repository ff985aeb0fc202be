package kube

import (
	"context"
	"errors"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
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

// LivePods maps each Node to one of its pods that match and have not finished. An empty namespace means all.
func (c *Client) LivePods(ctx context.Context, namespace string, selector PodSelector) (map[string]string, error) {
	pods, err := c.listPods(ctx, namespace, metav1.ListOptions{LabelSelector: string(selector)})
	byNode := map[string]string{}
	for i := range pods {
		if p := &pods[i]; p.node != "" && !p.finished() {
			byNode[p.node] = p.String()
		}
	}
	return byNode, err
}
