package proof

import (
	"context"
	"fmt"
	"maps"
	"slices"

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

// Blame makes Explain add the last words of a control plane's component to err.
func (e *Exam) Blame(component string, err error) error {
	return e.podFault("kube-system", component+"-"+e.host.Name, err)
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

// checkUnits can blame the change only where it knows what had failed before.
func (e *Exam) checkUnits() error {
	if !e.knowsHost() {
		return nil
	}
	for _, name := range e.vitals.failed {
		if !e.before.Excuses(unitKey(name)) && (e.ExcusedUnit == nil || !e.ExcusedUnit(name)) {
			return e.unitFault(name, fmt.Errorf("the unit %s on %s has failed, and had not before", name, e.host.Name))
		}
	}
	// In service, a soak counts the restarts itself.
	for _, name := range e.vitals.restartedWithin(settleAfterCrash, 1) {
		if !e.inService && !e.before.Excuses(unitKey(name)) {
			return e.unitFault(name, fmt.Errorf("the unit %s on %s has just failed, and systemd has restarted it", name, e.host.Name))
		}
	}
	return nil
}

// checkForwarding must come before the probe pod, for whose sake some network plugins turn it on again.
func (e *Exam) checkForwarding() error {
	if !e.vitals.noForwarding || !e.knowsHost() || e.before.Excuses(forwarding) {
		return nil
	}
	return &fault{fmt.Errorf("%s forwards no packets to its pods: net.ipv4.ip_forward is 0", e.host.Name), forwarding, plainPatience, nil}
}

// knowsHost reports whether the Baseline has more than what the API says.
func (e *Exam) knowsHost() bool { return e.before != nil && e.before.Disks != nil }

func (e *Exam) checkDisks() error {
	const nearlyFull, full, leap = 95, 100, 5
	if e.before == nil {
		return nil
	}
	for _, mount := range slices.Sorted(maps.Keys(e.vitals.disks)) {
		now, before := e.vitals.disks[mount], e.before.Disks[mount]
		if e.knowsHost() && (now >= nearlyFull && now >= before+leap || now >= full && before < full-1) {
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
	if e.knowsHost() {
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
		case !e.knowsHost() || a.key == clusterDNS && e.dnsDown(ctx, client):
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
