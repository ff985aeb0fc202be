package proof

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"orchd/modules/kube"
	"orchd/modules/kubeadm/layout"
)

// crashLoop is how many crashes in a row end the wait. With the kubelet's back-off they take over a minute.
const crashLoop = 4

// checkHost wants the kubelet, a runtime and the control plane's containers to run.
// A run needs no login on a host that it leaves alone. There the API's word must do.
func (e *Exam) checkHost(ctx context.Context) error {
	if e.host.LoginError != "" {
		return nil
	}
	v, err := e.prover.vitals(ctx, e.host)
	if err != nil {
		return err
	}
	if e.vitals = v; v.kubelet == nil {
		return nil
	}
	// A kubelet does not start without its runtime, so that comes first.
	if len(v.runtimes) > 0 && !slices.ContainsFunc(v.runtimes, (*unit).running) {
		return e.notRunning(v.runtimes[0])
	}
	if !v.kubelet.running() {
		return e.notRunning(v.kubelet)
	}
	return e.checkComponents()
}

func (e *Exam) notRunning(u *unit) error {
	if u.sub == "auto-restart" {
		return e.unitFault(u.name, fmt.Errorf("%s on %s keeps failing, and systemd restarts it", u.name, e.host.Name))
	}
	f := e.unitFault(u.name, fmt.Errorf("%s on %s is not running: it is %s", u.name, e.host.Name, u.active))
	if u.active == "activating" && u.restarts == 0 {
		f.patience = 0
	}
	return f
}

func (e *Exam) unitFault(name string, err error) *fault {
	return &fault{err, unitKey(name), plainPatience, func(ctx context.Context) string { return e.prover.UnitWords(ctx, e.host, name) }}
}

func (e *Exam) podFault(namespace, name string, err error) *fault {
	return &fault{error: err, words: func(ctx context.Context) string { return e.prover.PodWords(ctx, e.host, namespace, name) }}
}

// checkComponents needs no API, which a control plane's kubelet cannot reach while its own API server is down.
func (e *Exam) checkComponents() error {
	for _, c := range e.vitals.components {
		if !e.vitals.dead(c.container) || e.before.Excuses(kube.StaticPodKey+"kube-system/"+c.pod) {
			continue
		}
		if e.deaths[c.name] == nil {
			e.deaths[c.name] = map[string]bool{}
		}
		e.deaths[c.name][c.container] = true
		name := c.name
		if name == layout.APIServer {
			name = "the API server (" + name + ")"
		}
		f := e.podFault("kube-system", c.pod, fmt.Errorf("%s on %s is not running", name, e.host.Name))
		// The first may be the one that the change replaced.
		if len(e.deaths[c.name]) > crashLoop {
			f.error = kube.Hopeless(fmt.Errorf("%s on %s keeps crashing", name, e.host.Name))
		}
		return f
	}
	return nil
}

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

// checkStaticPodsRemain finds the manifest that the kubelet can no longer read. One that was removed was meant to go.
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
	if len(missing) <= len(removed) {
		return nil
	}
	return &fault{fmt.Errorf("the %s has gone from %s", strings.Join(missing, " and the "), e.host.Name), "static pods", 2 * networkPatience,
		func(ctx context.Context) string { return e.prover.kubeletOn(ctx, e.host, "manifest|mirror pod") }}
}

// checkUnits can blame the change only where it knows what had failed before.
func (e *Exam) checkUnits() error {
	if e.before == nil || e.before.Disks == nil {
		return nil
	}
	for _, name := range e.vitals.failed {
		if !e.before.Excuses(unitKey(name)) {
			return e.unitFault(name, fmt.Errorf("the unit %s on %s has failed, and had not before", name, e.host.Name))
		}
	}
	return nil
}

func (e *Exam) checkDisks() error {
	const nearlyFull, full, leap = 95, 100, 5
	if e.before == nil {
		return nil
	}
	for _, mount := range slices.Sorted(maps.Keys(e.vitals.disks)) {
		now, before := e.vitals.disks[mount], e.before.Disks[mount]
		if e.before.Disks != nil && (now >= nearlyFull && now >= before+leap || now >= full && before < full-1) {
			return &fault{fmt.Errorf("the disk at %s on %s is %d%% full, and was %d%% before", mount, e.host.Name, now, before), "disk", plainPatience, nil}
		}
	}
	for _, taint := range e.node.Pressures() {
		if !e.before.Excuses(taint) {
			return fmt.Errorf("the Node %s has the taint %s, and had not before", e.host.Name, taint)
		}
	}
	return nil
}

func (e *Exam) checkAilments(ctx context.Context, client *kube.Client) error {
	skip := []string{clusterDNS, "host-dns-answers", "pod-dns-answers"}
	known := e.before != nil && e.before.Disks != nil
	if known {
		skip = e.before.Broken
	}
	ailments, err := e.prover.ailments(ctx, e.host, e.vitals.settings, skip)
	for _, a := range ailments {
		problem := fmt.Errorf("on %s, %s", e.host.Name, a.text)
		switch {
		case e.before.Excuses(a.key):
		case a.key == kubeletHealthz:
			return e.unitFault("kubelet", problem)
		case a.key == runtimeAnswers && len(e.vitals.runtimes) > 0:
			return e.unitFault(e.vitals.runtimes[0].name, problem)
		case !known || a.key == clusterDNS && e.dnsDown(ctx, client):
		case a.key == clusterDNS:
			return &fault{problem, a.key, networkPatience, nil}
		default:
			return &fault{problem, a.key, plainPatience, nil}
		}
	}
	return err
}

func (e *Exam) dnsDown(ctx context.Context, client *kube.Client) bool {
	down := client.DNSDown(ctx)
	if down {
		e.prover.warnOnce(e.call, "dns down", "the cluster's DNS cannot be tried from %s, since none of its pods is ready", e.host.Name)
	}
	return down
}
