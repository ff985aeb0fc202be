package kube

import (
	"context"
	"encoding/json"
	"time"

	corev1 "k8s.io/api/core/v1"
)

const holdAnnotation = "orchd.io/hold"

// A Hold says that orchd is, or was, working on a Node, and what it changed there.
// It is kept as an annotation, so the JSON names are a stored format.
type Hold struct {
	Run string `json:"run"`
	// Cordoned and Excluded say that the cordon, and the label that keeps load balancers away,
	// are orchd's and not the operator's.
	Cordoned bool `json:"cordoned,omitempty"`
	Excluded bool `json:"excluded,omitempty"`
	// Since is when orchd cordoned the Node, by the API servers' clock.
	Since time.Time `json:"since,omitzero"`
	// BootID is the one before the reboot, once one was ordered.
	BootID string `json:"boot_id,omitempty"`
	// RebootedAt is when it was ordered, by the admin node's clock, and Served the operator's request that stood then.
	RebootedAt time.Time `json:"rebooted_at,omitzero"`
	Served     *string   `json:"served,omitempty"`
	// Containers identifies the static and DaemonSet pods' containers before that reboot. A pod that still
	// shows them afterwards has a stale status.
	Containers []string `json:"containers,omitempty"`
	// Drained says that the Node's last drain has finished, after which its kubelet may have stopped.
	Drained bool `json:"drained,omitempty"`
	// Recreating says that the machine is being rebuilt, or has been and is not yet validated.
	Recreating bool `json:"recreating,omitempty"`
	// DisruptedBy is the earlier run that ordered a reboot or began a recreation, and never put the Node back.
	DisruptedBy string `json:"disrupted_by,omitempty"`
	// Maintenance says that the Node is meant to stay out of service.
	Maintenance *Maintenance `json:"maintenance,omitempty"`
}

func parseHold(annotations map[string]string) *Hold {
	text, held := annotations[holdAnnotation]
	if !held {
		return nil
	}
	var hold Hold
	if json.Unmarshal([]byte(text), &hold) != nil {
		return &Hold{Run: "unknown"} // claims nothing, so no cordon is lifted on its word
	}
	return &hold
}

// taintLag is how long Kubernetes may take to add its taint to a cordoned Node.
const taintLag = time.Minute

// recordoned reports whether orchd's cordon was lifted, and the present one is somebody else's.
func (n Node) recordoned() bool {
	date, err := time.Parse(time.RFC3339, n.cordonDate())
	return err == nil && n.Hold != nil && !n.Hold.Since.IsZero() && date.Sub(n.Hold.Since) > taintLag
}

func (p *nodePatch) setHold(hold Hold) error {
	text, err := json.Marshal(hold)
	p.Metadata.Annotations[holdAnnotation] = new(string(text))
	return err
}

// HoldLifted reports whether somebody has uncordoned a Node that orchd held, and so put it back in service.
// What is left of the Hold is then only to be cleaned up. A half-recreated Node is never in service.
func (n Node) HoldLifted() bool { return n.Hold != nil && !n.Cordoned && !n.Recreating() }

// HeldBy reports whether Cordon with these arguments has nothing to do.
func (n Node) HeldBy(run string, exclude bool) bool {
	return n.Hold != nil && n.Hold.Run == run && n.Cordoned && (!exclude || n.excluded())
}

func (n Node) excluded() bool {
	_, labelled := n.Labels[corev1.LabelNodeExcludeBalancers]
	return labelled
}

// Cordon cordons the Node for a run and, with exclude, takes it out of external load balancers.
// The same patch records which of that was orchd's doing. An earlier run's Hold is adopted.
func (c *Client) Cordon(ctx context.Context, name, run string, exclude bool) error {
	return c.editNode(ctx, name, func(node Node, patch *nodePatch) error {
		if node.HeldBy(run, exclude) {
			return nil
		}
		hold := adopt(node.Hold, run)
		if node.HoldLifted() && node.Hold.Run != run {
			hold = Hold{Run: run, Excluded: hold.Excluded} // the label is still orchd's to remove
		}
		if !node.Cordoned {
			hold.Cordoned, hold.Since, patch.Spec.Unschedulable = true, c.servers.now().UTC().Truncate(time.Second), new(true)
			hold.Drained = false
			// A mark from a quarantine that was lifted must not come back to life.
			patch.Metadata.Annotations[quarantineAnnotation] = nil
		}
		if exclude && !node.excluded() {
			hold.Excluded, patch.Metadata.Labels[corev1.LabelNodeExcludeBalancers] = true, new("true")
		}
		return patch.setHold(hold)
	})
}

func adopt(earlier *Hold, run string) Hold {
	if earlier == nil {
		return Hold{Run: run}
	}
	hold := *earlier
	if hold.Run != run && (hold.BootID != "" || hold.Recreating) && hold.DisruptedBy == "" {
		hold.DisruptedBy = hold.Run
	}
	hold.Run = run
	return hold
}

// RecordReboot notes in the Node's Hold, if there is one, that the run is about to end this boot.
func (c *Client) RecordReboot(ctx context.Context, node, run, bootID string) error {
	ctx = urgent(ctx)
	pods, err := persist(ctx, c.timing.outage, func() ([]pod, error) { return c.podsOn(ctx, node) })
	if err != nil {
		return err
	}
	return c.editNode(ctx, node, func(current Node, patch *nodePatch) error {
		hold := adopt(current.Hold, run)
		if hold.BootID != bootID || current.BootID == bootID {
			hold.RebootedAt, hold.Served = time.Now().UTC(), nil
			if record := current.Record(); record.Requested {
				hold.Served = &record.Request
			}
		}
		// A Node that reports another boot is past this reboot, and so may its pods be.
		if hold.BootID = bootID; current.BootID == bootID {
			hold.Containers = residentContainers(pods)
			c.beforeReboot.Store(node, &hold)
		}
		if current.Hold == nil {
			return nil
		}
		return patch.setHold(hold)
	})
}
