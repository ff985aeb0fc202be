package proof

import (
	"context"
	"errors"
	"time"

	"orchd/engine/state"
	"orchd/modules/kube"
)

type watchKey struct{}

// Watch runs a step's wait for its host to work again. It gives that up once the kubelet, the runtime or a static pod
// plainly will not, and adds the cause to any error. ctx must be the step's own, in which Guard has named the host.
func Watch(ctx context.Context, wait func(context.Context) error) error {
	const interval = 2 * time.Second
	e, guarded := ctx.Value(watchKey{}).(*Exam)
	if !guarded {
		return wait(ctx)
	}
	waiting, stop := context.WithCancel(ctx)
	defer stop()
	verdict := make(chan error, 1)
	go func() {
		defer close(verdict)
		for {
			select {
			case <-waiting.Done():
				return
			case <-time.After(interval):
			}
			if err := e.glance(waiting); errors.Is(err, kube.ErrHopeless) {
				verdict <- err
				stop()
				return
			}
		}
	}()
	err := wait(waiting)
	stop()
	if hopeless := <-verdict; err != nil && hopeless != nil {
		err = state.Permanent(hopeless)
	}
	return e.Explain(ctx, err)
}

// glance is the part of a Look that can tell why a Node is not Ready.
func (e *Exam) glance(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, wordsTimeout)
	defer cancel()
	if err := e.LookAtHost(ctx); err != nil {
		return err
	}
	client, err := e.prover.world.Kube()
	if err != nil {
		return err
	}
	health, err := e.survey(ctx, client)
	if err != nil {
		return nil //nolint:nilerr // the wait itself says what it makes of that
	}
	e.node, e.before = health.Node, client.Baseline(health.Node, e.call.Run.ID)
	return e.weigh(e.checkNode(health))
}
