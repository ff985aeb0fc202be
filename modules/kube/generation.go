package kube

import (
	"context"
	"errors"
	"fmt"
	"math"
	"net/http"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// generationOf is 0 where the Lease has none that could still grow.
func generationOf(lease *coordinationv1.Lease) int64 {
	generation, err := strconv.ParseInt(lease.Annotations[generationAnnotation], 10, 64)
	if err != nil || generation > math.MaxInt64/2 {
		return 0
	}
	return generation
}

// Generation is higher than that of each earlier holder. With Outbid it makes the Lease an ssh.Fence.
func (l *Lease) Generation() (generation int64, token string, err error) {
	return l.generation.Load(), l.token, context.Cause(l.lost)
}

// Outbid raises the generation above one that a host has seen, if the lock is still held. The write is the proof of that.
func (l *Lease) Outbid(ctx context.Context, seen int64) error {
	l.marking.Lock()
	defer l.marking.Unlock()
	if l.generation.Load() > seen {
		return nil
	}
	_, err := persist(ctx, l.client.timing.outage, func() (time.Time, error) {
		return l.update(ctx, func(lease *coordinationv1.Lease) {
			lease.Annotations[generationAnnotation] = strconv.FormatInt(seen+1, 10)
		})
	})
	if err == nil {
		l.generation.Store(seen + 1)
	}
	return err
}

// Lost returns a context that ends, with a cause that is ErrLockLost, once the lock is found to be another's.
func (l *Lease) Lost() context.Context { return l.lost }

// Verify asks the cluster whether the lock is still held. Callers that arrive together share one request.
func (l *Lease) Verify(ctx context.Context) error {
	asked := time.Now()
	if err := l.verifying.Acquire(ctx, 1); err != nil {
		return err
	}
	defer l.verifying.Release(1)
	// An answer that is old when it arrives, as after a freeze, is asked for again.
	for looks := 0; l.verified.Before(asked) || !l.trusts(l.verified) && looks < 2; looks++ {
		sent := time.Now()
		reading, cancel := context.WithTimeout(ctx, renewTimeout)
		_, err := l.read(reading)
		if cancel(); err != nil {
			return err
		}
		l.verified = sent
	}
	return context.Cause(l.lost)
}

// FenceWrites has the Client refuse each write from now on, unless the lock is still held.
func (l *Lease) FenceWrites() { l.client.lock.Store(l) }

// A fencedTransport verifies the lock, if its Client holds one, as the last thing before each write.
//
// A write that names a version was read before that look. If a new holder comes after the look, it
// changes the version before it begins, so the API server itself refuses the write however late it arrives.
type fencedTransport struct {
	next http.RoundTripper
	lock *atomic.Pointer[Lease]
}

// RoundTrip implements http.RoundTripper.
func (t fencedTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	lease := t.lock.Load()
	if lease == nil || request.Method == http.MethodGet || strings.HasSuffix(request.URL.Path, "/selfsubjectaccessreviews") {
		return t.next.RoundTrip(request)
	}
	err := lease.Verify(request.Context())
	if err == nil {
		return t.next.RoundTrip(request)
	}
	if request.Body != nil {
		request.Body.Close()
	}
	return nil, err
}

// Unannounced reports whether an earlier holder may still be alive, and the hosts and Nodes may not know of a later one.
func (l *Lease) Unannounced() bool { return !l.announced.Load() }

// SetAnnounced spares later holders the announcement. The caller has told the cluster and the hosts.
func (l *Lease) SetAnnounced() { l.announced.Store(true) }

// AnnounceToCluster voids each write to a Node or the ledger that an earlier holder has prepared. It writes
// the generation to them, which changes their version, and takes it off again. It returns the Nodes.
func (l *Lease) AnnounceToCluster(ctx context.Context) ([]Node, error) {
	c := l.client
	nodes, err := persist(ctx, c.timing.blip, func() ([]Node, error) { return c.listNodes(ctx, "") })
	if err != nil {
		return nil, err
	}
	values := []*string{new(strconv.FormatInt(l.generation.Load(), 10)), nil}
	var group errgroup.Group
	group.SetLimit(parallelRequests)
	for _, value := range values {
		for _, node := range nodes {
			group.Go(func() error {
				return c.announce(ctx, func() error {
					var patch nodePatch
					patch.Metadata.Annotations = map[string]*string{generationAnnotation: value}
					return c.patchNode(ctx, node.Name, &patch)
				})
			})
		}
		group.Go(func() error {
			return c.announce(ctx, func() error { return c.annotateLedger(ctx, generationAnnotation, value) })
		})
		err = group.Wait()
	}
	if err != nil {
		return nodes, fmt.Errorf("announcing the lock's new holder: %w", err)
	}
	return nodes, nil
}

// announce passes over what has gone, and what this kubeconfig may not change: the pre-checks name a permission that matters.
func (c *Client) announce(ctx context.Context, write func() error) error {
	_, err := persist(ctx, c.timing.blip, func() (none struct{}, err error) {
		if err = write(); !errors.Is(err, ErrLockLost) && (apierrors.IsNotFound(err) || apierrors.IsForbidden(err)) {
			return none, nil
		}
		return none, err
	})
	return err
}
