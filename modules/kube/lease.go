package kube

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"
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

	generation atomic.Int64
	announced  atomic.Bool
	// lost ends, with the cause, once the lock is known to be another's.
	lost context.Context
	lose context.CancelCauseFunc
	// verifying guards verified, which is when the last look that found the lock held was sent.
	verifying *semaphore.Weighted
	verified  time.Time

	// marking guards lastChange, and what Ended was told.
	marking    sync.Mutex
	lastChange string
	result     string
	finished   bool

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
		if failure = cmp.Or(context.Cause(l.lost), failure); errors.Is(failure, ErrLockLost) {
			return failure
		}
		if l.trusts(renewed) {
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

// trusts reports whether no rival can have taken a lock that was held at that time.
func (l *Lease) trusts(then time.Time) bool {
	// The monotonic clock stands still while a laptop sleeps, so the wall clock is asked too.
	return max(time.Since(then), time.Since(then.Round(0))) < l.client.timing.trust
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
		return l.update(ctx, func(lease *coordinationv1.Lease) {
			lease.Annotations[lastChangeAnnotation] = l.run
			setOpenRun(lease, holderOf(lease).open(RunKilled)) // until Release says otherwise
		})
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
	if l.lost.Err() == nil { // else the Client's writes stay refused
		l.client.lock.CompareAndSwap(l, nil)
	}
	l.record(time.Time{}, ErrLockLost)
	_, err := persist(ctx, l.client.timing.blip, func() (time.Time, error) {
		return l.update(ctx, func(lease *coordinationv1.Lease) {
			l.recordEnd(lease)
			for _, name := range []string{runAnnotation, orchestrationAnnotation, machineAnnotation, tokenAnnotation} {
				delete(lease.Annotations, name)
			}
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
	current, err := l.read(ctx)
	if err != nil {
		return time.Time{}, err
	}
	current.Annotations[announcedAnnotation] = strconv.FormatBool(l.announced.Load())
	edit(current)
	sent := time.Now()
	_, err = l.client.leases.Update(ctx, current, metav1.UpdateOptions{})
	return sent, err
}

// read returns the Lease if it is still ours. A lock that was once lost stays so, even if a restore of etcd brings it back.
func (l *Lease) read(ctx context.Context) (*coordinationv1.Lease, error) {
	if err := context.Cause(l.lost); err != nil {
		return nil, err
	}
	current, err := l.client.leases.Get(ctx, leaseName, metav1.GetOptions{})
	switch {
	case err != nil && !apierrors.IsNotFound(err):
		return nil, err
	case err == nil && holderOf(current).Identity != "" && current.Annotations[tokenAnnotation] == l.token:
		return current, nil
	case err == nil && holderOf(current).Identity != "":
		err = takenError{l.client.heldError(current), holderOf(current)}
	case err == nil && generationOf(current) > l.generation.Load():
		err = errors.New("another run has taken the lock, and has since ended")
	default:
		err = fmt.Errorf("someone has cleared the Lease %s/%s", leaseNamespace, leaseName)
	}
	l.lose(Hopeless(fmt.Errorf("%w: %w", ErrLockLost, err)))
	return nil, context.Cause(l.lost)
}

// A takenError is a HeldError as the holder that was overtaken should read it.
type takenError struct {
	held error
	by   Holder
}

func (e takenError) Unwrap() error { return e.held }

func (e takenError) Error() string {
	return fmt.Sprintf("run %s (%s) on %s has taken the lock", e.by.Run, e.by.Orchestration, e.by.Machine)
}
