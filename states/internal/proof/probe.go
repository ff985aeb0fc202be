package proof

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"orchd/engine/state"
	"orchd/modules/kube"
)

const (
	// startPatience is how long a probe pod may take to start on a node that is only compared with.
	startPatience = 40 * time.Second
	// glance is for how long one look waits for it.
	glance     = 3 * time.Second
	endTimeout = 20 * time.Second
)

// A probe is the way of one Node's probe pod.
type probe struct {
	// created says that there may be a pod to remove, and live that it is worth waiting for.
	created, live bool
	// over says that no more is to be learnt, and worked that the pod has started.
	over, worked bool
	// expected says what the pod could do before, or can on another Node. It is nil until that is known.
	expected map[string]bool
	// passed holds the paths that have worked.
	passed map[string]bool
	// early says that what it fails to show will be tried again.
	early bool
	// opaque says that the host gives no way into the pod's network.
	opaque bool
}

// errNoProbe matches the reasons for which a Node gets no probe pod, and that are not its fault.
var errNoProbe = errors.New("no probe pod")

// checkProbe wants the pod to do all that it did before.
func (e *Exam) checkProbe(ctx context.Context, client *kube.Client) error {
	p := e.probe
	if p == nil || p.over {
		return nil
	}
	if p.expected == nil && e.before != nil {
		p.expected = e.before.Paths
	}
	if p.expected != nil && !p.expected[pathStart] {
		p.over = true
		return nil
	}
	faults, err := e.tryProbe(ctx, client)
	// Only an API server has to reach a webhook.
	if errors.Is(err, errNoProbe) && p.expected[pathStart] && e.node.ControlPlane && strings.Contains(err.Error(), "failed calling webhook") {
		return &fault{error: fmt.Errorf("before the change of %s, admission webhooks could be reached: %s", e.host.Name, err.Error()), key: "webhook", patience: networkPatience}
	}
	if errors.Is(err, errNoProbe) {
		p.over = true
		e.warnNoProbe(err)
		return nil
	}
	if err != nil {
		return err
	}
	// With nothing to go by, another Node shows what can be asked of this one.
	if len(faults) > 0 && p.expected == nil && (faults[pathStart] == nil || time.Since(e.began) > startPatience) {
		if p.expected = e.probeAnother(ctx, client); ctx.Err() != nil {
			p.expected = nil
			return ctx.Err()
		}
		e.warnUnproven(faults, "nor does that work elsewhere", func(path string) bool { return !p.expected[path] })
	}
	for _, path := range paths {
		if f := faults[path]; f != nil && (p.expected == nil || p.expected[path]) && (path != pathDNS || !e.dnsDown(ctx, client)) {
			return f
		}
	}
	p.over, p.worked = true, p.passed[pathStart]
	return ErrLookAgain
}

// probeBefore returns what the pod can do now, or nil if there can be none.
func (e *Exam) probeBefore(ctx context.Context, client *kube.Client, v *vitals) map[string]bool {
	e.vitals = v
	e.call.Waiting("a probe pod to show what works on %s before the change", e.host.Name)
	faults, err := e.probeOnce(ctx, client)
	if err != nil {
		if ctx.Err() == nil {
			e.warnNoProbe(err)
		}
		return nil
	}
	e.warnUnproven(faults, "that was so before the change", func(string) bool { return true })
	return e.probe.passed
}

// probeAnother returns what a pod can do on a Node that is in service, if possible on one that the run has yet to change.
// Without any, the pod need only start.
func (e *Exam) probeAnother(ctx context.Context, client *kube.Client) map[string]bool {
	const tries = 2
	others := slices.Collect(e.others)
	rank := func(h *state.Host) int {
		if c, known := e.prover.changes.Load(h.Name); known && c.(*change).touched.Load() {
			return 1
		}
		return 0
	}
	slices.SortStableFunc(others, func(a, b *state.Host) int { return rank(a) - rank(b) })
	for _, h := range others[:min(len(others), tries)] {
		other := e.prover.Examine(e.call, h, true)
		health, err := other.survey(ctx, client)
		if err != nil || !health.Node.Ready || health.Node.Hold != nil || other.checkHost(ctx) != nil {
			continue
		}
		other.node = health.Node
		// The Node's own probe pod has the same name.
		own := e.prover.changeOf(h)
		own.mu.Lock()
		_, err = other.probeOnce(ctx, client)
		if own.mu.Unlock(); err == nil {
			return other.probe.passed
		}
	}
	return map[string]bool{pathStart: true}
}

// probeOnce runs a pod from start to end, and gives each path a second chance.
func (e *Exam) probeOnce(ctx context.Context, client *kube.Client) (faults map[string]*fault, err error) {
	defer e.End(ctx)
	for began, chances := time.Now(), 2; chances > 0; {
		if faults, err = e.tryProbe(ctx, client); err != nil || len(faults) == 0 {
			break
		}
		if faults[pathStart] == nil || !e.probe.live || time.Since(began) > startPatience {
			chances--
		}
	}
	return faults, err
}

// warnNoProbe says so once for each reason, however many Nodes share it.
func (e *Exam) warnNoProbe(err error) {
	e.prover.warnOnce(e.call, strings.ReplaceAll(err.Error(), e.host.Name, ""), "nothing proves that pods can run: %v", err)
}

func (e *Exam) warnUnproven(faults map[string]*fault, why string, excused func(path string) bool) {
	for _, path := range paths {
		if f := faults[path]; f != nil && path != pathKubelet && excused(path) {
			e.prover.warnOnce(e.call, "path "+path, "%v; %s, so it is not held against this node or its like", f, why)
		}
	}
}
