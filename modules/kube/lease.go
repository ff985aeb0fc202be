package kube

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// renewTimeout leaves time to notice a dead connection and to try the next server.
const renewTimeout = 8 * time.Second

// ErrLockLost says that the cluster lock is no longer this run's.
var ErrLockLost = errors.New("this run no longer holds the cluster")

// A Lease is the cluster lock, held.
type Lease struct {
	client  *Client
	run     string
	token   string
	stop    context.CancelFunc
	stopped chan struct{}

	// marking guards lastChange.
	marking    sync.Mutex
	lastChange string

	mu sync.Mutex
	// renewed is when the last successful renewal was sent, and failure is why none has followed.
	renewed time.Time
	failure error
	// changed is closed, and replaced, after each attempt.
	changed chan struct{}
}

// Confirm returns at once while the lock is known to be held, and blocks while that is unsure.
// It fails with ErrLockLost, and a *HeldError if there is a new holder, once it is not.
func (l *Lease) Confirm(ctx context.Context, waiting func(string)) error {
	for {
		l.mu.Lock()
		renewed, failure, changed := l.renewed, l.failure, l.changed
		l.mu.Unlock()
		if errors.Is(failure, ErrLockLost) {
			return failure
		}
		// The monotonic clock stands still while a laptop sleeps, so the wall clock is asked too.
		if max(time.Since(renewed), time.Since(renewed.Round(0))) < l.client.timing.trust {
			return nil
		}
		doubt := "the cluster lock is not confirmed"
		if failure != nil {
			doubt += ": " + failure.Error()
		}
		waiting(doubt)
		select {
		case <-changed:
		case <-ctx.Done():
			return fmt.Errorf("%s: %w", doubt, ctx.Err())
		}
	}
}

// LastChange names the last run, from any machine, that began to change the cluster.
func (l *Lease) LastChange() string {
	l.marking.Lock()
	defer l.marking.Unlock()
	return l.lastChange
}

// MarkChange makes the holder's run the LastChange.
func (l *Lease) MarkChange(ctx context.Context) error {
	l.marking.Lock()
	defer l.marking.Unlock()
	if l.lastChange == l.run {
		return nil
	}
	_, err := persist(ctx, l.client.timing.outage, func() (time.Time, error) {
		return l.update(ctx, func(lease *coordinationv1.Lease) { lease.Annotations[lastChangeAnnotation] = l.run })
	})
	if err == nil {
		l.lastChange = l.run
	}
	return err
}

// Release stops renewing, and frees the lock unless another has taken it.
func (l *Lease) Release(ctx context.Context) error {
	l.stop()
	<-l.stopped
	l.record(time.Time{}, ErrLockLost)
	_, err := persist(ctx, l.client.timing.blip, func() (time.Time, error) {
		return l.update(ctx, func(lease *coordinationv1.Lease) {
			lease.Annotations = map[string]string{lastChangeAnnotation: lease.Annotations[lastChangeAnnotation]}
			lease.Spec = coordinationv1.LeaseSpec{}
		})
	})
	if err != nil && !errors.Is(err, ErrLockLost) {
		return fmt.Errorf("the cluster lock could not be freed, and lapses within a minute: %w", err)
	}
	return nil
}

func (l *Lease) keep(ctx context.Context) {
	defer close(l.stopped)
	for wait := l.client.timing.renew; pause(ctx, wait); {
		sent, err := l.update(ctx, func(lease *coordinationv1.Lease) {
			lease.Spec.RenewTime = new(metav1.NewMicroTime(l.client.servers.now()))
		})
		l.record(sent, err)
		if errors.Is(err, ErrLockLost) {
			return
		}
		if wait = l.client.timing.renew; err != nil {
			wait /= 8
		}
	}
}

func (l *Lease) record(sent time.Time, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.failure = err; err == nil {
		l.renewed = sent
	}
	close(l.changed)
	l.changed = make(chan struct{})
}

// update edits the Lease if it is still ours, and returns when it sent the write.
func (l *Lease) update(ctx context.Context, edit func(*coordinationv1.Lease)) (time.Time, error) {
	ctx, cancel := context.WithTimeout(ctx, renewTimeout)
	defer cancel()
	current, err := l.client.leases.Get(ctx, leaseName, metav1.GetOptions{})
	switch {
	case apierrors.IsNotFound(err), err == nil && holderOf(current).Identity == "":
		return time.Time{}, Hopeless(fmt.Errorf("%w: someone has cleared the Lease %s/%s", ErrLockLost, leaseNamespace, leaseName))
	case err != nil:
		return time.Time{}, err
	case current.Annotations[tokenAnnotation] != l.token:
		return time.Time{}, fmt.Errorf("%w: %w", ErrLockLost, l.client.heldError(current))
	}
	edit(current)
	sent := time.Now()
	_, err = l.client.leases.Update(ctx, current, metav1.UpdateOptions{})
	return sent, err
}
