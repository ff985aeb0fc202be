package gatestate

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"orchd/modules/kube"
	"orchd/states/site"
)

// readTimeout bounds one reading of a gate.
const readTimeout = 10 * time.Second

// A gate has exactly one of its conditions.
type gate struct {
	Alerts    *alertsGate  `yaml:"alerts" doc:"Open while no matching Prometheus alert is firing."`
	NoPods    *podsGate    `yaml:"no_pods" doc:"Open for a node while no matching pod runs on it."`
	Available workloadGate `yaml:"available" doc:"Open while these workloads, each NAMESPACE/KIND/NAME, are fully available."`
	HTTP      *httpGate    `yaml:"http" doc:"Open while a URL answers with a 2xx status."`
}

// A condition is what a gate waits for. Its name holds no credential.
type condition interface {
	fmt.Stringer
	// read returns an error if the gate is closed for every host, as it is when it cannot be read.
	// Otherwise it says, by name, why it is closed for some.
	read(ctx context.Context, s *site.Site) (closedFor map[string]string, err error)
}

func (g *gate) conditions() (given []condition) {
	if g.Alerts != nil {
		given = append(given, g.Alerts)
	}
	if g.NoPods != nil {
		given = append(given, g.NoPods)
	}
	if len(g.Available) > 0 {
		given = append(given, g.Available)
	}
	if g.HTTP != nil {
		given = append(given, g.HTTP)
	}
	return given
}

func (g *gate) Vet() error {
	if len(g.conditions()) != 1 {
		return errors.New("a gate needs exactly one of alerts, no_pods, available and http, and that must not be empty")
	}
	return nil
}

func (g *gate) permissions() (needed []kube.Permission) {
	if g.NoPods != nil {
		needed = append(needed, kube.Permission{Verb: "list", Resource: "pods", Namespace: string(g.NoPods.Namespace)})
	}
	for _, workload := range g.Available {
		needed = append(needed, workload.ToCheck())
	}
	return needed
}

type podsGate struct {
	Selector  kube.PodSelector `yaml:"selector" arg:"required,short" doc:"A label selector, as kubectl takes it."`
	Namespace kube.Namespace   `yaml:"namespace" doc:"Where to look; by default in every namespace."`
}

func (g *podsGate) String() string {
	if g.Namespace != "" {
		return fmt.Sprintf("no_pods %s in %s", g.Selector, g.Namespace)
	}
	return "no_pods " + string(g.Selector)
}

func (g *podsGate) read(ctx context.Context, s *site.Site) (map[string]string, error) {
	client, err := s.Kube()
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	pods, err := client.LivePods(ctx, g.Namespace, g.Selector)
	if err != nil {
		return nil, fmt.Errorf("it cannot be read: %w", err)
	}
	for node, pod := range pods {
		pods[node] = fmt.Sprintf("pod %s runs on %s", pod, node)
	}
	return pods, nil
}

type workloadGate []kube.Workload

func (g workloadGate) String() string {
	names := make([]string, len(g))
	for i, workload := range g {
		names[i] = workload.String()
	}
	return "available " + strings.Join(names, ", ")
}

func (g workloadGate) read(ctx context.Context, s *site.Site) (map[string]string, error) {
	client, err := s.Kube()
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	for _, workload := range g {
		if err := client.CheckAvailable(ctx, workload); err != nil {
			return nil, err
		}
	}
	return nil, nil
}
