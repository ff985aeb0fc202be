package kube

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

const maxEventMessage = 1024

// errNoEvents is final, or a role without the permission would make every run end late.
var errNoEvents = hopeless{errors.New("it is forbidden to create events in the namespace default")}

// A NodeEvent is a line under Events in `kubectl describe node`.
type NodeEvent struct {
	// ID tells it from the Node's other events, in lower-case letters, digits and dashes.
	ID                    string
	Node, Reason, Message string
	Warning               bool
	Time                  time.Time
}

// PostEvent records the event, once, and keeps trying through a restart of the API.
func (c *Client) PostEvent(ctx context.Context, e NodeEvent) error {
	event := &corev1.Event{
		ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprintf("%s.orchd-%s", strings.TrimRight(e.Node[:min(len(e.Node), 128)], ".-"), e.ID)},
		// Like the kubelet, give the name as the UID: every kubectl looks for that.
		InvolvedObject: corev1.ObjectReference{APIVersion: "v1", Kind: "Node", Name: e.Node, UID: types.UID(e.Node)},
		Source:         corev1.EventSource{Component: "orchd"},
		Type:           corev1.EventTypeNormal,
		Reason:         e.Reason,
		Message:        strings.ToValidUTF8(e.Message[:min(len(e.Message), maxEventMessage)], ""),
		FirstTimestamp: metav1.NewTime(e.Time), LastTimestamp: metav1.NewTime(e.Time), Count: 1,
	}
	if e.Warning {
		event.Type = corev1.EventTypeWarning
	}
	_, err := persist(ctx, c.timing.outage, func() (*corev1.Event, error) {
		created, err := c.api.CoreV1().Events(metav1.NamespaceDefault).Create(ctx, event, metav1.CreateOptions{})
		if apierrors.IsAlreadyExists(err) {
			return nil, nil // an earlier try got through
		}
		if apierrors.IsForbidden(err) {
			return nil, errNoEvents
		}
		return created, err
	})
	return err
}
