package kit

import (
	"context"
	"errors"
	"time"

	"orchd/engine/state"
	"orchd/modules/kube"
	"orchd/states/site"
)

// staticPodsLag is how often a kubelet reads its manifests by default.
const staticPodsLag = 20 * time.Second

// A Look returns nil once what is awaited is so, and else why it is not.
type Look func(context.Context) error

// Await repeats look until it succeeds, fails for good or the timeout passes, and tells the operator what it waits for.
func Await(ctx context.Context, reporter state.Reporter, timeout time.Duration, look Look) error {
	return within(ctx, timeout, func(ctx context.Context) error {
		return site.Poll(ctx, reporter, func() error { return look(ctx) })
	})
}

// AwaitAPI is Await for looks at the Kubernetes API, which share one rate however many hosts wait.
func AwaitAPI(ctx context.Context, reporter state.Reporter, timeout time.Duration, look Look) error {
	return within(ctx, timeout, func(ctx context.Context) error { return kube.Poll(ctx, Waiting(reporter), look) })
}

// AwaitNode is AwaitAPI for a look that cannot pass while the Node of call.Host is unhealthy. A watch spares it those looks.
func AwaitNode(ctx context.Context, call *state.Call, client *kube.Client, timeout time.Duration, look Look) error {
	return within(ctx, timeout, func(ctx context.Context) error { return client.PollHealth(ctx, call.Host.Name, Waiting(call), look) })
}

func within(ctx context.Context, timeout time.Duration, poll Look) error {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	err := poll(ctx)
	if errors.Is(err, kube.ErrHopeless) {
		return state.Permanent(err)
	}
	return err
}

// AwaitStaticPods gives the kubelet of a control plane or an etcd host the time to act on its manifests.
// Until it has, nothing shows that etcd is about to restart, so the caller keeps its turn meanwhile.
func AwaitStaticPods(ctx context.Context, call *state.Call) error {
	if !isCore(call.Host) {
		return nil
	}
	call.Waiting("the kubelet to act on the static pods")
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(staticPodsLag):
		return nil
	}
}

// Waiting lets a module tell the operator what it waits for.
func Waiting(reporter state.Reporter) func(what string) {
	return func(what string) { reporter.Waiting("%s", what) }
}
