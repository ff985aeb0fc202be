package kube

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
)

// Serving reports whether a drain of the Node would still protect anything: a pod that is ready, or one that has been
// told to stop and is within its grace period. Nothing on a Node that is not Ready serves.
func (c *Client) Serving(ctx context.Context, name string) (serving bool, err error) {
	if node, err := c.getNode(ctx, name); err != nil || !node.Ready {
		return false, err
	}
	options := metav1.ListOptions{FieldSelector: fields.OneTermEqualSelector("spec.nodeName", name).String()}
	err = eachPage(ctx, c.api.CoreV1().Pods(metav1.NamespaceAll).List, options, func(page *corev1.PodList) {
		for i := range page.Items {
			serving = serving || serves(&page.Items[i], c.servers.now())
		}
	})
	return serving, err
}

func serves(raw *corev1.Pod, now time.Time) bool {
	p := trimPod(raw)
	if raw.DeletionTimestamp != nil {
		return !p.stays() && now.Before(raw.DeletionTimestamp.Time)
	}
	return !p.stays() && p.ready
}
