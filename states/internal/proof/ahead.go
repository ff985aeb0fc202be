package proof

import (
	"context"
	"slices"
	"time"

	"orchd/engine/state"
)

const (
	// earlyProbeKeeps is for how long an early probe pod stands for what the Node could do before its change.
	earlyProbeKeeps   = 15 * time.Minute
	earlyProbeTimeout = 30 * time.Second
)

// An earlyProbe is what a probe pod could do on a Node that was waiting for its turn.
type earlyProbe struct {
	passed map[string]bool
	at     time.Time
}

// ProbeAhead runs the probe pod of a Node's Baseline early. The rest of a Baseline is quick to take, and so is always fresh.
// Only a pod for which all has worked counts: another Node is out of service, and what fails for that must not be excused.
func (p *Prover) ProbeAhead(ctx context.Context, call *state.Call) {
	client, err := p.world.Kube()
	h, c := call.Host, p.changeOf(call.Host)
	if err != nil || !h.Node || h.Down != "" || h.LoginError != "" || h.Recreating {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.kept {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, earlyProbeTimeout)
	defer cancel()
	e := p.Examine(call, h, true)
	e.probe.early = true
	health, err := e.survey(ctx, client)
	if e.node = health.Node; err != nil || e.node.Hold != nil || client.Baseline(e.node, call.Run.ID) != nil {
		return
	}
	if e.vitals, err = p.vitals(ctx, h); err != nil {
		return
	}
	if _, err := e.probeOnce(ctx, client); err == nil && e.probe.flawless(e.vitals) {
		c.early = earlyProbe{e.probe.passed, time.Now().Round(0)}
	}
}

func (p *probe) flawless(v *vitals) bool {
	return !slices.ContainsFunc(paths, func(path string) bool {
		untestable := p.opaque && slices.Contains(insidePaths, path) || path == pathKubelet && v.settings == nil
		return !p.passed[path] && !untestable
	})
}

// serves reports whether it is recent, and has tried all that a pod could show now.
func (p earlyProbe) serves(now *vitals) bool {
	return time.Since(p.at) < earlyProbeKeeps && (now.settings == nil || p.passed[pathKubelet])
}
