package proof

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"orchd/modules/kube"
)

func (e *Exam) checkNode(health kube.Health) error {
	if _, ofPod := errors.AsType[*kube.PodFault](health.Problem); health.Problem == nil || ofPod {
		return nil
	}
	f := e.unitFault("kubelet", health.Problem)
	f.key, f.patience = "node", 0
	if e.node.Complaint == "" || e.node.BootID != e.vitals.bootID {
		return f
	}
	// A pod that is still starting may be the one that mends it. If it crashes, it is the cause.
	if err := e.checkPods(health); err != nil {
		return fmt.Errorf("%s; %w", health.Problem.Error(), err)
	}
	f.patience = networkPatience
	return f
}

func (e *Exam) checkPods(health kube.Health) error {
	var first error
	for _, problem := range health.Faults {
		if e.Excused != nil && e.Excused(problem) {
			continue
		}
		var err error = problem
		if pod := problem.Pod; pod != nil {
			if _, seen := e.restarts[pod.Name]; !seen {
				e.restarts[pod.Name] = pod.Restarts
			}
			if err = e.podFault(pod.Namespace, pod.Name, problem); pod.Restarts-e.restarts[pod.Name] >= crashLoop {
				return kube.Hopeless(err)
			}
		}
		if first == nil {
			first = err
		}
	}
	if first != nil {
		return first
	}
	for _, pod := range health.Working {
		if slices.ContainsFunc(pod.Running, func(c kube.Container) bool { return e.vitals.dead(c.ID) }) {
			return e.podFault(pod.Namespace, pod.Name, fmt.Errorf("%s on %s is said to be ready, but its container has ended", podName(pod), e.host.Name))
		}
	}
	return e.checkStaticPodsRemain(health)
}

// checkStaticPodsRemain finds the manifest that the kubelet cannot read, be it old or new. One that was removed was meant to go.
func (e *Exam) checkStaticPodsRemain(health kube.Health) error {
	if e.before == nil {
		return nil
	}
	var missing []string
	for _, key := range slices.Sorted(maps.Keys(e.before.Pods)) {
		if strings.HasPrefix(key, kube.StaticPodKey) && !slices.ContainsFunc(health.Residents, func(r *kube.Resident) bool { return r.Key == key }) {
			missing = append(missing, key)
		}
	}
	removed := slices.DeleteFunc(slices.Clone(e.before.Manifests), func(name string) bool { return !e.vitals.manifests[name].IsZero() })
	words := func(ctx context.Context) string { return e.prover.kubeletOn(ctx, e.host, "manifest|mirror pod") }
	if len(missing) > len(removed) {
		return &fault{fmt.Errorf("the %s has gone from %s", strings.Join(missing, " and the "), e.host.Name), "static pods", 2 * networkPatience, words}
	}
	added := slices.DeleteFunc(slices.Sorted(maps.Keys(e.vitals.manifests)), func(name string) bool { return slices.Contains(e.before.Manifests, name) })
	fresh := slices.DeleteFunc(slices.Clone(health.Residents), func(r *kube.Resident) bool {
		_, known := e.before.Pods[r.Key]
		return !strings.HasPrefix(r.Key, kube.StaticPodKey) || known || e.before.Excuses(r.Key)
	})
	// A file that was only renamed brings no new pod.
	if e.knowsHost() && len(fresh)-len(missing) < len(added)-len(removed) {
		return &fault{fmt.Errorf("the kubelet on %s shows no pod for the new %s", e.host.Name, strings.Join(added, " or ")), "new static pods", networkPatience, words}
	}
	return nil
}
