package proof

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"orchd/engine/state"
	"orchd/modules/kube"
	"orchd/states/site"
)

// baselineTimeout keeps a cluster that does not answer from holding up the step that would mend it.
const baselineTimeout = 20 * time.Second

// A change is what this process has done to a host.
type change struct {
	mu sync.Mutex
	// kept says that the Node's Baseline is stored and not settled, or that there can be none.
	kept bool
	// tried says that a step before the cordon has not been able to store it.
	tried bool
	// began and ended are those of the last step.
	began, ended time.Time
	early        earlyProbe
	// touched says that a step has come to change the host. It can be read while that step waits for its Baseline.
	touched atomic.Bool
}

func (p *Prover) changeOf(h *state.Host) *change {
	c, _ := p.changes.LoadOrStore(h.Name, &change{})
	return c.(*change)
}

// Guard makes every kind that changes a host first note what works there, so that no file needs a step for that.
func Guard(s *site.Site, catalog *state.Catalog) {
	for i, kind := range catalog.Kinds {
		if kind.Traits.Has(state.Looks) || !kind.Traits.Has(state.Login|state.Disrupts|state.Cordons) {
			continue
		}
		catalog.Kinds[i].Guard = func(ctx context.Context, step state.State, call *state.Call) (state.Outcome, error) {
			if s == nil || call.Host == nil || !call.Host.Node {
				return kind.Apply(ctx, step, call)
			}
			p := For(s)
			done, err := p.changing(ctx, call, validatedAfter(call, step), kind.Traits.Has(state.Cordons))
			if err != nil {
				return state.Outcome{}, fmt.Errorf("%w: %w", state.ErrRefused, err)
			}
			defer done()
			return kind.Apply(context.WithValue(ctx, watchKey{}, p.Examine(call, call.Host, false)), step, call)
		}
	}
}

// validatedAfter reports whether a validation follows the step, and so will settle a Baseline.
func validatedAfter(call *state.Call, step state.State) bool {
	run := call.Run
	if everywhere := run.Does(state.Validates, nil); everywhere || run.Steps == nil {
		return everywhere
	}
	steps := run.Steps(call.Host)
	i := slices.Index(steps, step)
	return i >= 0 && slices.ContainsFunc(steps[i:], func(later state.State) bool {
		declarer, ok := later.(state.Declarer)
		return ok && declarer.StepTraits().Has(state.Validates)
	})
}

// changing is called before a step changes its host, and what it returns afterwards.
// A cordon does not go ahead without a Baseline. Any other step does, since it may be the one that mends the API.
func (p *Prover) changing(ctx context.Context, call *state.Call, validated, cordons bool) (done func(), err error) {
	run, h, c := call.Run, call.Host, p.changeOf(call.Host)
	c.touched.Store(true)
	c.mu.Lock()
	defer c.mu.Unlock()
	leaves := run.Does(state.RemovesNode, h) && !run.Does(state.Joins, h)
	if !c.kept && (!c.tried || cordons) && !leaves && h.Down == "" && validated {
		err := p.keepBaseline(ctx, call, cordons)
		if err != nil && cordons && ctx.Err() == nil {
			err = p.keepBaseline(ctx, call, cordons) // the first try may only have met a stale connection
		}
		c.tried, c.kept = true, err == nil || errors.Is(err, kube.ErrNotFound)
		switch {
		case c.kept, errors.Is(err, errMayBeChanged):
		case cordons || ctx.Err() != nil:
			return nil, fmt.Errorf("what works on %s before the change cannot be noted: %w", h.Name, err)
		default:
			call.Warn("what works on %s before the change could not be noted on its Node: %v", h.Name, err)
		}
	}
	c.began, c.early = time.Now(), earlyProbe{}
	return func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.ended = time.Now()
	}, nil
}

var errMayBeChanged = errors.New("an earlier attempt may have changed the host")

func (p *Prover) keepBaseline(ctx context.Context, call *state.Call, cordons bool) error {
	client, err := p.world.Kube()
	if err != nil {
		return err
	}
	exam := p.Examine(call, call.Host, call.Run.Does(state.ProbesWithPod, call.Host))
	looking, cancel := context.WithTimeout(ctx, baselineTimeout)
	defer cancel()
	var health kube.Health
	err = kube.Poll(looking, func(string) {}, func(ctx context.Context) (err error) {
		health, err = exam.survey(ctx, client)
		return err
	})
	if err != nil {
		return err
	}
	node := health.Node
	baseline := client.Baseline(node, call.Run.ID)
	switch {
	case baseline != nil && baseline.Run != call.Run.ID && node.Hold == nil:
		call.Warn("%s must work as it did before run %s, which changed it and never validated it; to accept it as it is: kubectl annotate node %[1]s %[3]s-",
			node.Name, baseline.Run, kube.BaselineAnnotation)
	case baseline != nil:
	case node.Hold != nil && !node.HoldLifted():
		return nil // What is broken now may be orchd's doing, so nothing is excused.
	case call.Repeat && !cordons:
		return errMayBeChanged
	default:
		if baseline, err = exam.takeBaseline(ctx, client, health); err != nil {
			return err
		}
	}
	kept := *baseline
	kept.Run, kept.Probe = call.Run.ID, exam.probe != nil
	storing, cancel := context.WithTimeout(ctx, baselineTimeout)
	defer cancel()
	return client.KeepBaseline(storing, node.Name, kept)
}

func (e *Exam) takeBaseline(ctx context.Context, client *kube.Client, health kube.Health) (*kube.Baseline, error) {
	e.node = health.Node
	v, b := &vitals{}, &kube.Baseline{Pods: map[string]string{}, Broken: health.Node.Pressures()}
	if e.host.LoginError == "" {
		var err error
		if v, err = e.prover.vitals(ctx, e.host); err != nil {
			return nil, err
		}
		ailments, err := e.prover.ailments(ctx, e.host, v.settings, nil)
		if err != nil {
			return nil, err
		}
		for _, a := range ailments {
			b.Broken = append(b.Broken, a.key)
		}
	}
	b.Disks, b.Manifests = v.disks, slices.Sorted(maps.Keys(v.manifests))
	if v.noForwarding {
		b.Broken = append(b.Broken, forwarding)
	}
	for _, name := range slices.Concat(v.failed, v.restartedWithin(flapMemory, flapsBefore)) {
		b.Broken = append(b.Broken, unitKey(name))
		e.prover.nameBroken(e.call, e.host.Name, "the unit "+name)
	}
	for _, pod := range health.Residents {
		if pod.Ready && !v.crashLooping(pod) {
			b.Pods[pod.Key] = pod.Revision
		}
	}
	broken := func(key, name string) {
		if _, ready := b.Pods[key]; !ready && !b.Excuses(key) {
			b.Broken = append(b.Broken, key)
			e.prover.nameBroken(e.call, e.host.Name, name)
		}
	}
	for _, pod := range health.Residents {
		broken(pod.Key, podName(pod))
	}
	for _, fault := range health.Faults {
		broken(fault.Key, "the "+fault.Key)
	}
	if early := e.prover.changeOf(e.host).early; e.probe != nil && early.serves(v) {
		b.Paths = early.passed
	} else if e.probe != nil {
		b.Paths = e.probeBefore(ctx, client, v)
	}
	return b, ctx.Err()
}

// A service counts as broken already if systemd has restarted it so often, and last so lately.
const flapsBefore, flapMemory = 3, 10 * time.Minute

func unitKey(name string) string { return "unit " + name }

// crashLooping finds the pod that is only ready between two crashes.
func (v *vitals) crashLooping(pod *kube.Resident) bool {
	const lately, often = 10 * time.Minute, 2
	return slices.ContainsFunc(pod.Running, func(c kube.Container) bool {
		return v.dead(c.ID) || pod.Restarts >= often && c.Crashed && c.LastLife < lately && v.younger(c.Started, min(lately, 2*c.LastLife+settleAfterCrash))
	})
}
