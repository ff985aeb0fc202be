package kube

import (
	"context"
	"fmt"
	"slices"
	"sync"

	appsv1 "k8s.io/api/apps/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"orchd/modules/kube/forecast"
)

// ToForecast covers Foresee without surge.
var ToForecast = slices.Concat(ToWatch, []Permission{{Verb: "list", Resource: "persistentvolumes"}})

// foresight holds what the forecast needs beside the cache. It seldom changes, so it is listed once.
type foresight struct {
	// mu also gives the model one reader at a time.
	mu          sync.Mutex
	volumes     forecast.Volumes
	deployments forecast.Deployments
}

// Foresee hands use the forecast's model of the cluster, which it must not keep.
// Only with surge does the model know of Deployments.
func (c *Client) Foresee(ctx context.Context, surge bool, use func(forecast.Cluster)) error {
	f := &c.cache.foresight
	f.mu.Lock()
	defer f.mu.Unlock()
	_, err := persist(ctx, c.timing.blip, func() (_ struct{}, err error) {
		if f.volumes == nil {
			f.volumes, err = c.listVolumes(ctx)
		}
		if err == nil && surge && f.deployments == nil {
			f.deployments, err = c.listSingles(ctx)
		}
		if err != nil {
			return struct{}{}, err
		}
		return struct{}{}, c.cached(ctx, func(view *clusterView) {
			model := view.model
			model.Volumes, model.Deployments = f.volumes, f.deployments
			use(model)
		})
	})
	return err
}

// Reliefs is that of the model, or 0 before there is one. It never waits for the API.
func (c *Client) Reliefs() uint64 {
	c.cache.mu.RLock()
	defer c.cache.mu.RUnlock()
	if model := c.cache.cluster.model; model.Nodes != nil && model.Budgets != nil {
		return model.Reliefs()
	}
	return 0
}

func (c *Client) listVolumes(ctx context.Context) (forecast.Volumes, error) {
	volumes := forecast.Volumes{}
	err := eachPage(ctx, c.api.CoreV1().PersistentVolumes().List, metav1.ListOptions{}, func(page *corev1.PersistentVolumeList) {
		for i := range page.Items {
			volumes.Put(&page.Items[i])
		}
	})
	if err != nil {
		return nil, fmt.Errorf("listing persistent volumes: %w", err)
	}
	return volumes, nil
}

func (c *Client) listSingles(ctx context.Context) (forecast.Deployments, error) {
	singles := forecast.Deployments{}
	err := eachPage(ctx, c.api.AppsV1().Deployments(metav1.NamespaceAll).List, metav1.ListOptions{}, func(page *appsv1.DeploymentList) {
		for i := range page.Items {
			singles.Put(&page.Items[i])
		}
	})
	if err != nil {
		return nil, fmt.Errorf("listing Deployments: %w", err)
	}
	if err := c.markAutoscaled(ctx, metav1.NamespaceAll, singles); err != nil {
		return nil, err
	}
	return singles, nil
}

func (c *Client) markAutoscaled(ctx context.Context, namespace string, singles forecast.Deployments) error {
	list := c.api.AutoscalingV2().HorizontalPodAutoscalers(namespace).List
	err := eachPage(ctx, list, metav1.ListOptions{}, func(page *autoscalingv2.HorizontalPodAutoscalerList) {
		for i := range page.Items {
			singles.PutAutoscaler(&page.Items[i])
		}
	})
	// A cluster that does not serve autoscalers has none.
	if err != nil && !apierrors.IsNotFound(err) {
		return fmt.Errorf("listing autoscalers: %w", err)
	}
	return nil
}
