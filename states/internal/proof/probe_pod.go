package proof

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"orchd/modules/abridge"
	"orchd/modules/kube"
)

// tryProbe starts the pod if need be, and tries the paths that have not yet worked.
func (e *Exam) tryProbe(ctx context.Context, client *kube.Client) (map[string]*fault, error) {
	p := e.probe
	if !p.live {
		if err := e.startProbe(ctx, client); err != nil {
			return nil, err
		}
	}
	pod, err := awaitProbe(ctx, client, e.host.Name)
	if err != nil {
		return nil, err
	}
	if pod.Running {
		p.passed[pathStart] = true
		return e.tryPaths(ctx, pod)
	}
	// A Node that still has its pods may have no room for one more. A drained one has.
	if p.live = !pod.Ended; strings.HasPrefix(pod.Trouble, "OutOf") && (!e.node.Cordoned || p.expected == nil) {
		return nil, fmt.Errorf("%w on %s, which is full: %s", errNoProbe, e.host.Name, pod.Trouble)
	}
	f := e.podFault(pod.Namespace, pod.Name, errors.New(strings.TrimSuffix("a probe pod does not start on "+e.host.Name+": "+pod.Trouble, ": ")))
	f.key, f.patience = pathStart, networkPatience
	return map[string]*fault{pathStart: f}, nil
}

func (e *Exam) startProbe(ctx context.Context, client *kube.Client) error {
	image, err := e.sandboxImage(ctx)
	if err != nil {
		return err
	}
	if err := e.prover.mayProbe(ctx, client); err != nil {
		return err
	}
	p := e.probe
	p.created, p.passed = true, map[string]bool{pathStart: false}
	err = client.StartProbe(ctx, e.host.Name, image)
	if errors.Is(err, kube.ErrProbeRefused) {
		return fmt.Errorf("%w on %s: %w", errNoProbe, e.host.Name, err)
	}
	p.live = err == nil
	return err
}

// sandboxImage is the one image that a node must have to run any pod.
func (e *Exam) sandboxImage(ctx context.Context) (string, error) {
	if s := e.vitals.settings; s != nil {
		found, err := e.prover.ask(ctx, e.host, map[string]string{"ORCHD_RUNTIME": s.Runtime}, "image")
		if image := found.one("image"); err != nil || image != "" {
			return image, err
		}
	}
	if e.node.PauseImage == "" {
		return "", fmt.Errorf("%w on %s: its runtime does not say which sandbox image it uses", errNoProbe, e.host.Name)
	}
	return e.node.PauseImage, nil
}

// mayProbe asks first, since a pod that could be made but not removed would stay.
func (p *Prover) mayProbe(ctx context.Context, client *kube.Client) error {
	p.asking.Lock()
	defer p.asking.Unlock()
	if p.denied == nil {
		denied, err := client.Denied(ctx, kube.ToRunProbe)
		if err != nil {
			return err
		}
		p.denied = &denied
	}
	if len(*p.denied) > 0 {
		return fmt.Errorf("%w: the kubeconfig's user may not %s", errNoProbe, abridge.Join(*p.denied, ", "))
	}
	return nil
}

func awaitProbe(ctx context.Context, client *kube.Client, node string) (kube.Probe, error) {
	const firstPause, longestPause = 20 * time.Millisecond, 300 * time.Millisecond
	for began, pause := time.Now(), firstPause; ; pause = min(2*pause, longestPause) {
		select {
		case <-ctx.Done():
		case <-time.After(pause):
		}
		if pod, err := client.Probe(ctx, node); err != nil || pod.Running || pod.Ended || time.Since(began) > glance {
			return pod, err
		}
	}
}

// End removes the probe pod, even if ctx has ended.
func (e *Exam) End(ctx context.Context) {
	client, err := e.prover.world.Kube()
	if err != nil || e.probe == nil || !e.probe.created {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), endTimeout)
	defer cancel()
	e.probe.created, e.probe.live = false, false
	if err := client.EndProbe(ctx, e.host.Name); err != nil {
		e.call.Warn("the probe pod stays until a run ends: %v", err)
	}
}
