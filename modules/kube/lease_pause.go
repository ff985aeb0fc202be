package kube

import (
	"context"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// pauseAnnotation asks the holder of the Lease to pause, and says who asks. The holder removes it once it has.
const pauseAnnotation = "orchd.io/pause"

// AskPause asks whoever holds the cluster lock to pause. It returns the zero Holder if nobody does.
func (c *Client) AskPause(ctx context.Context, reason string) (Holder, error) {
	return persist(ctx, c.timing.blip, func() (Holder, error) {
		lease, err := c.leases.Get(ctx, leaseName, metav1.GetOptions{})
		switch {
		case apierrors.IsNotFound(err):
			return Holder{}, nil
		case err != nil:
			return Holder{}, err
		case holderOf(lease).Identity == "", lease.Spec.RenewTime != nil && c.servers.now().Sub(lease.Spec.RenewTime.Time) > leaseDuration:
			return Holder{}, nil
		}
		metav1.SetMetaDataAnnotation(&lease.ObjectMeta, pauseAnnotation, reason)
		_, err = c.leases.Update(ctx, lease, metav1.UpdateOptions{})
		return holderOf(lease), err
	})
}

// PauseAsked returns the reason of a request to pause that is still unanswered, or "".
func (c *Client) PauseAsked(ctx context.Context) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, renewTimeout)
	defer cancel()
	lease, err := c.leases.Get(ctx, leaseName, metav1.GetOptions{})
	if err != nil {
		return "", err
	}
	return lease.Annotations[pauseAnnotation], nil
}

// AnswerPause tells whoever asked that no further host will start.
func (l *Lease) AnswerPause(ctx context.Context) error {
	_, err := persist(ctx, l.client.timing.blip, func() (time.Time, error) {
		return l.update(ctx, func(lease *coordinationv1.Lease) { delete(lease.Annotations, pauseAnnotation) })
	})
	return err
}
