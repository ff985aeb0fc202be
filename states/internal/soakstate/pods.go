package soakstate

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"orchd/engine/state"
	"orchd/modules/kube"
)

// A podWatch finds the restarts and lapses of the canary's pods that their like on untouched Nodes do not have.
type podWatch struct {
	client  *kube.Client
	call    *state.Call
	changed func(node string) bool
	// wasBroken reports whether a static or DaemonSet pod did not work before the change.
	wasBroken func(key string) bool
	words     func(context.Context, kube.Replica) string
	timeout   time.Duration
	// began is by the API servers' clock.
	began time.Time

	// present holds the canary's pods at the last look.
	present []kube.Replica
	// unready holds those that should work and do not, with when that was first seen.
	unready map[types.UID]time.Time
	// proven holds the controllers that have worked on untouched Nodes, whose last pod there may since have moved.
	proven map[kube.Owner]bool
	warned map[kube.Owner]bool
}

func newPodWatch(client *kube.Client, call *state.Call, changed func(node string) bool, timeout time.Duration) *podWatch {
	return &podWatch{
		client: client, call: call, changed: changed, timeout: timeout, began: client.Now(),
		proven: map[kube.Owner]bool{}, warned: map[kube.Owner]bool{},
	}
}

func (w *podWatch) look(ctx context.Context) error {
	pods, err := w.client.PodsOn(ctx, w.call.Host.Name)
	if err != nil {
		return err
	}
	var first error
	unready := map[types.UID]time.Time{}
	for _, p := range pods {
		lapse := w.lapse(p)
		if !p.Lasting || p.Terminating || lapse == "" && (p.Ready || !p.Live) {
			continue
		}
		switch counts, err := w.counts(ctx, p, lapse); {
		case err != nil:
			return err
		case !counts:
			continue
		}
		since, known := w.unready[p.UID]
		if !known {
			since = time.Now()
		}
		if p.Live && !p.Ready {
			unready[p.UID] = since
		}
		if !p.Ready && time.Since(since) >= w.timeout {
			return kube.Hopeless(w.fault(p, fmt.Sprintf("after %s, %s", w.timeout, p.Describe())))
		}
		if lapse != "" && first == nil {
			first = w.fault(p, fmt.Sprintf("pod %s %s, unlike those on untouched Nodes", p, lapse))
		}
	}
	w.present, w.unready = pods, unready
	return first
}

// lapse says what has befallen the pod since the last look, or "".
func (w *podWatch) lapse(p kube.Replica) string {
	i := slices.IndexFunc(w.present, func(earlier kube.Replica) bool { return earlier.UID == p.UID })
	if i < 0 {
		return ""
	}
	switch was := w.present[i]; {
	case p.Restarts > was.Restarts:
		return "has restarted"
	case was.Live && !p.Live:
		return "has ended (" + p.Trouble + ")"
	case was.Ready && (!p.Ready || !p.ReadyChanged.Equal(was.ReadyChanged)):
		return "has lost its readiness"
	}
	return ""
}

// counts reports whether the pod's troubles say something of the canary: it is known to work, and still does elsewhere.
func (w *podWatch) counts(ctx context.Context, p kube.Replica, lapse string) (bool, error) {
	if p.Stays && w.wasBroken(p.Key) {
		return false, nil
	}
	well, ailing, err := w.elsewhere(ctx, p.Owner)
	if err != nil || ailing {
		return false, err
	}
	if well || p.Stays || w.proven[p.Owner] {
		return true, nil
	}
	if lapse != "" && !w.warned[p.Owner] {
		w.warned[p.Owner] = true
		w.call.Warn("pod %s %s during the soak of %s, and has no like on an untouched Node to compare it with", p, lapse, p.Node)
	}
	return false, nil
}

// elsewhere says how a controller's pods do on untouched Nodes. They are ailing if a tenth or more are: among thousands, one always is.
func (w *podWatch) elsewhere(ctx context.Context, owner kube.Owner) (well, ailing bool, err error) {
	replicas, err := w.client.PodsOf(ctx, owner)
	now, all, troubled := w.client.Now(), 0, 0
	for _, other := range replicas[owner] {
		if other.Live && other.Node != "" && !w.changed(other.Node) {
			flapped := other.Created.Before(w.began.Add(-time.Minute)) && other.ReadyChanged.After(w.began)
			if all++; !other.Steady(now) || flapped {
				troubled++
			}
		}
	}
	return all > troubled, troubled > 0 && troubled*10 >= all, err
}

// excuses reports whether a DaemonSet has the same trouble on untouched Nodes.
func (w *podWatch) excuses(ctx context.Context, fault *kube.PodFault) bool {
	pods, _ := w.client.PodsOn(ctx, w.call.Host.Name) // what cannot be read excuses nothing
	i := slices.IndexFunc(pods, func(p kube.Replica) bool { return p.Key == fault.Key })
	if i < 0 {
		return false
	}
	_, ailing, _ := w.elsewhere(ctx, pods[i].Owner)
	return ailing
}

// starting names a pod that came before the time was up, and has yet to become ready.
func (w *podWatch) starting(timeUp time.Time) error {
	for _, p := range w.present {
		if since, is := w.unready[p.UID]; is && !since.After(timeUp) {
			return w.fault(p, p.Describe())
		}
	}
	return nil
}

func (w *podWatch) fault(p kube.Replica, text string) error {
	return worded{errors.New(text), func(ctx context.Context) string { return w.words(ctx, p) }}
}
