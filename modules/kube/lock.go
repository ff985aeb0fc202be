package kube

import (
	"context"
	"crypto/rand"
	"fmt"
	"strconv"
	"time"

	"golang.org/x/sync/semaphore"
	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	leaseNamespace = metav1.NamespaceSystem
	leaseName      = "orchd"
	leaseDuration  = 45 * time.Second

	runAnnotation           = "orchd.io/run"
	orchestrationAnnotation = "orchd.io/orchestration"
	machineAnnotation       = "orchd.io/machine"
	// lastChangeAnnotation outlasts the lock, and names the last run that began to change the cluster.
	lastChangeAnnotation = "orchd.io/last-change"
	// tokenAnnotation tells apart the processes that share an Identity.
	tokenAnnotation = "orchd.io/token" //nolint:gosec // a name, not a credential
	// generationAnnotation outlasts the lock too, and so does announcedAnnotation, which says that
	// no earlier holder can still act: each has ended, or the hosts and Nodes know of a later one.
	generationAnnotation = "orchd.io/generation"
	announcedAnnotation  = "orchd.io/announced"
)

// A Holder is who holds the cluster lock. Identity stands for the state folder, whose file lock
// already keeps out a second process.
type Holder struct {
	Run, Orchestration, Machine, Identity string
}

// A HeldError says that another run holds the cluster lock, and has for Age.
type HeldError struct {
	Holder
	Age time.Duration
}

func (e *HeldError) Error() string {
	return fmt.Sprintf("run %s (%s) on %s has held the cluster for %s; if it is dead, its lock lapses within a minute",
		e.Run, e.Orchestration, e.Machine, e.Age.Round(time.Second))
}

// Lock takes the cluster lock, and renews it until Release. If another holds it the error is a
// *HeldError. A holder with the same Identity takes over at once.
func (c *Client) Lock(ctx context.Context, holder Holder) (*Lease, error) {
	lease := &Lease{client: c, run: holder.Run, token: rand.Text(), changed: make(chan struct{}), stopped: make(chan struct{})}
	lease.lost, lease.lose = context.WithCancelCause(context.WithoutCancel(ctx))
	lease.verifying = semaphore.NewWeighted(1)
	sent, err := persist(ctx, c.timing.blip, func() (time.Time, error) { return c.acquire(ctx, holder, lease) })
	if apierrors.IsConflict(err) { // watching used up the patience, and then a rival was quicker
		sent, err = c.acquire(ctx, holder, lease)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot lock the cluster: %w", err)
	}
	lease.renewed = sent
	background, stop := context.WithCancel(context.WithoutCancel(ctx))
	lease.stop = stop
	go lease.keep(background)
	// A resumed run discovers nothing, so this may be the only chance to learn where to fail over to.
	_, _ = c.APIServers(ctx)
	return lease, nil
}

// acquire returns when it sent the write that took the lock.
func (c *Client) acquire(ctx context.Context, holder Holder, lease *Lease) (time.Time, error) {
	current, err := c.leases.Get(ctx, leaseName, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		fresh := &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Namespace: leaseNamespace, Name: leaseName}}
		sent := time.Now()
		_, err = c.leases.Create(ctx, lease.claim(fresh, holder), metav1.CreateOptions{})
		return sent, err
	}
	if err != nil {
		return time.Time{}, err
	}
	if rival := holderOf(current).Identity; rival != "" && rival != holder.Identity {
		if current, err = c.awaitLapse(ctx, current); err != nil {
			return time.Time{}, err
		}
	}
	lease.lastChange = current.Annotations[lastChangeAnnotation]
	sent := time.Now()
	_, err = c.leases.Update(ctx, lease.claim(current, holder), metav1.UpdateOptions{})
	return sent, err
}

// awaitLapse returns the Lease if its holder is gone. Times in it are by the API servers' clock, so
// the admin nodes' do not matter. A Lease that looks lapsed is watched as well, since its holder
// may just be coming out of an API outage; one from the future is watched for its whole duration.
func (c *Client) awaitLapse(ctx context.Context, seen *coordinationv1.Lease) (*coordinationv1.Lease, error) {
	watch := c.timing.watch
	if renewed := seen.Spec.RenewTime; renewed != nil {
		switch silence := c.servers.now().Sub(renewed.Time); {
		case silence < -leaseDuration/4:
			watch = leaseDuration
		case silence < leaseDuration:
			return nil, c.heldError(seen)
		}
	}
	for started := time.Now(); time.Since(started) < watch; {
		if !pause(ctx, c.timing.renew/4) {
			return nil, ctx.Err()
		}
		current, err := c.leases.Get(ctx, leaseName, metav1.GetOptions{})
		if err != nil || holderOf(current).Identity == "" {
			return current, err
		}
		if current.ResourceVersion != seen.ResourceVersion {
			return nil, c.heldError(current)
		}
	}
	return seen, nil
}

func (l *Lease) claim(lease *coordinationv1.Lease, holder Holder) *coordinationv1.Lease {
	now := metav1.NewMicroTime(l.client.servers.now())
	// The clock carries the generation over a Lease that was deleted, restored, or held by an orchd that kept none.
	l.generation.Store(max(generationOf(lease)+1, now.Unix()))
	ended := lease.Annotations[tokenAnnotation] == "" || holderOf(lease).Identity == holder.Identity
	l.announced.Store(ended && lease.Annotations[announcedAnnotation] == "true")
	open := openRunOf(lease)
	lease.Annotations = map[string]string{
		runAnnotation: holder.Run, orchestrationAnnotation: holder.Orchestration,
		machineAnnotation: holder.Machine, tokenAnnotation: l.token,
		lastChangeAnnotation: lease.Annotations[lastChangeAnnotation],
		generationAnnotation: strconv.FormatInt(l.generation.Load(), 10), announcedAnnotation: strconv.FormatBool(l.announced.Load()),
	}
	if open.Run != "" {
		setOpenRun(lease, open)
	}
	lease.Spec = coordinationv1.LeaseSpec{
		HolderIdentity: &holder.Identity, LeaseDurationSeconds: new(int32(leaseDuration.Seconds())),
		AcquireTime: &now, RenewTime: &now,
	}
	return lease
}

func holderOf(lease *coordinationv1.Lease) Holder {
	holder := Holder{
		Run: lease.Annotations[runAnnotation], Orchestration: lease.Annotations[orchestrationAnnotation],
		Machine: lease.Annotations[machineAnnotation],
	}
	if lease.Spec.HolderIdentity != nil {
		holder.Identity = *lease.Spec.HolderIdentity
	}
	return holder
}

func (c *Client) heldError(lease *coordinationv1.Lease) error {
	held := &HeldError{Holder: holderOf(lease)}
	if acquired := lease.Spec.AcquireTime; acquired != nil {
		held.Age = max(0, c.servers.now().Sub(acquired.Time))
	}
	return Hopeless(held)
}
