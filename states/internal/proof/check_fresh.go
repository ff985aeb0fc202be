package proof

import (
	"context"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"orchd/engine/state"
	"orchd/modules/kube"
)

const (
	// settle is how old a process must be before it counts as running, and settleAfterCrash how old if its predecessor crashed.
	settle           = 3 * time.Second
	settleAfterCrash = 10 * time.Second
	// shortLife is how soon a container must have ended for its successor to be doubted.
	shortLife = time.Minute
	// manifestLag is how long the kubelet may take to read a manifest.
	manifestLag = 22 * time.Second
	// heartbeatLag is how long a Lease may go without renewal.
	heartbeatLag = 40 * time.Second
)

// checkSettled doubts what has only just started, since a process that is about to crash looks like any other.
func (e *Exam) checkSettled(health kube.Health) error {
	v := e.vitals
	if v.kubelet == nil || e.inService {
		return nil
	}
	for _, u := range append([]*unit{v.kubelet}, v.runtimes...) {
		switch {
		case !u.running():
		case u.restarts > 0 && v.younger(u.started, settleAfterCrash):
			return e.unitFault(u.name, fmt.Errorf("%s on %s has just failed, and systemd has restarted it", u.name, e.host.Name))
		case v.younger(u.started, settle):
			return fmt.Errorf("%s on %s has only just started", u.name, e.host.Name)
		}
	}
	for _, pod := range health.Working {
		for _, c := range pod.Running {
			if v.younger(c.Started, settle) || c.Crashed && c.LastLife < shortLife && v.younger(c.Started, c.LastLife+settle) {
				return e.podFault(pod.Namespace, pod.Name, fmt.Errorf("%s on %s has only just started", podName(pod), e.host.Name))
			}
		}
	}
	return e.checkManifestsRead(health)
}

// checkManifestsRead waits for a new static pod for each new manifest. One that changed nothing gets none, and so takes manifestLag.
func (e *Exam) checkManifestsRead(health kube.Health) error {
	var changes []time.Time
	for _, changed := range e.vitals.manifests {
		if e.vitals.younger(changed, manifestLag) {
			changes = append(changes, changed)
		}
	}
	slices.SortFunc(changes, func(a, b time.Time) int { return b.Compare(a) })
	for i, changed := range changes {
		newer := slices.DeleteFunc(slices.Clone(health.Residents), func(r *kube.Resident) bool { return r.Seen.Before(changed) })
		if len(newer) <= i {
			return fmt.Errorf("the kubelet on %s has yet to act on its changed manifests", e.host.Name)
		}
	}
	return nil
}

// checkHeartbeat proves that the kubelet has reached the API since the change. A probe pod has proved that already.
func (e *Exam) checkHeartbeat(ctx context.Context, client *kube.Client) error {
	v := e.vitals
	if v.kubelet == nil || v.now.IsZero() || e.probe != nil && e.probe.worked {
		return nil
	}
	beat, err := client.Heartbeat(ctx, e.host.Name)
	if apierrors.IsForbidden(err) {
		e.prover.warnOnce(e.call, "heartbeat", "nothing proves that a changed node's kubelet still reaches the API: "+
			"the kubeconfig's user may not %s", kube.ToGatherEvidence[0])
		return nil
	}
	if err != nil || beat.IsZero() || !beat.Before(e.lastChange()) {
		return err
	}
	f := e.unitFault("kubelet", fmt.Errorf("the kubelet on %s has not reached the API since the last change", e.host.Name))
	f.key, f.patience = "heartbeat", networkPatience
	return f
}

// lastChange is by the host's clock.
func (e *Exam) lastChange() time.Time {
	v, c := e.vitals, e.prover.changeOf(e.host)
	onHost := func(t time.Time) time.Time { return v.now.Add(-time.Since(t)) }
	c.mu.Lock()
	defer c.mu.Unlock()
	last := v.now.Add(-heartbeatLag)
	switch {
	case !c.ended.IsZero() && v.kubelet.started.After(onHost(c.began)): // the last step started the kubelet
	case !c.ended.IsZero():
		last = later(last, onHost(c.ended))
	case !e.inService && e.call.Host != nil && e.call.Run.Does(state.Disrupts, e.host): // a resumed run does not know when
		last = later(last, onHost(e.began))
	}
	return later(last, v.kubelet.started)
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
