package kube

import (
	"context"
	"fmt"
	"path"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"orchd/modules/kubeadm/layout"
)

// ToUpgrade covers ControlPlaneTags and PublishedConfiguration, beside ToRead.
var ToUpgrade = append([]Permission{
	{Verb: "get", Resource: "configmaps", Namespace: metav1.NamespaceSystem, Name: layout.KubeadmConfigMap},
}, ToRead...)

// ControlPlaneTags returns, by Node name, the image tags of the API server, the controller manager and the scheduler.
func (c *Client) ControlPlaneTags(ctx context.Context) (map[string][]string, error) {
	options := metav1.ListOptions{LabelSelector: "component in (kube-apiserver,kube-controller-manager,kube-scheduler)"}
	pods, err := persist(ctx, c.timing.blip, func() (*corev1.PodList, error) {
		return c.api.CoreV1().Pods(metav1.NamespaceSystem).List(ctx, options)
	})
	if err != nil {
		return nil, fmt.Errorf("listing the control planes' pods: %w", err)
	}
	tags := map[string][]string{}
	for i := range pods.Items {
		pod := &pods.Items[i]
		for _, container := range pod.Spec.Containers {
			if len(pod.Spec.Containers) == 1 || container.Name == pod.Labels["component"] {
				image, _, _ := strings.Cut(container.Image, "@")
				_, tag, _ := strings.Cut(path.Base(image), ":")
				tags[pod.Spec.NodeName] = append(tags[pod.Spec.NodeName], tag)
			}
		}
	}
	return tags, nil
}
