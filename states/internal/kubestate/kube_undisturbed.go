package kubestate

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"orchd/engine/state"
	"orchd/modules/abridge"
	"orchd/modules/kube"
	"orchd/states/internal/comeback"
	"orchd/states/internal/kit"
)

func kubeUndisturbedPolicy(w world) kit.Policy {
	return kit.Policy{
		Name: "kube.undisturbed",
		Doc: "Heeds what others do to the cluster during the run. Leaves out Nodes that have gone, holds back those that are not Ready, " +
			"and starts none while kured reboots one, or while a control plane, a Node that the run has changed or more Nodes than max_down are not Ready.",
		Needs: slices.Concat(kube.ToWatch, kube.ToSurvey),
		New:   func() state.Policy { return &undisturbed{world: w, Timeout: 10 * time.Minute} },
	}
}

type undisturbed struct {
	Timeout time.Duration `yaml:"timeout" doc:"How long to wait, with no Node in flight. A Node that is held back is then left out; where none may start, the run fails."`

	world world
}

func (p *undisturbed) Validate() error { return kit.Positive("timeout", p.Timeout) }

func (p *undisturbed) Admit(ctx context.Context, queue *state.Queue) (ruling state.Ruling, err error) {
	client, err := p.world.Kube()
	if err != nil {
		return ruling, err
	}
	var obstacle error
	locks, err := client.KuredLocks(ctx)
	if err == nil {
		err = client.Glance(ctx, func(nodes map[string]*kube.Node) {
			ruling = p.sort(queue, nodes)
			obstacle = errors.Join(kuredAtWork(locks, nodes), tooMuchDown(client, queue, nodes))
		})
	}
	if err != nil {
		ruling.Start, obstacle = nil, fmt.Errorf("the Nodes cannot be read: %w", err)
	}
	if obstacle == nil || err == nil && len(ruling.Start) == 0 && ruling.Wait == "" {
		return ruling, nil
	}
	// What is out of service already can only gain by being finished.
	ruling.Start = slices.DeleteFunc(ruling.Start, func(h *state.Host) bool { return !h.LeftCordoned() && !h.Recreating })
	if ruling.Wait = obstacle.Error(); len(ruling.Start) == 0 && queue.Stalled >= p.Timeout {
		return ruling, fmt.Errorf("after %s, %w", p.Timeout, obstacle)
	}
	return ruling, nil
}

// sort judges each waiting host by its own Node.
func (p *undisturbed) sort(queue *state.Queue, nodes map[string]*kube.Node) (ruling state.Ruling) {
	for _, h := range queue.Waiting {
		if reason := gone(h, nodes); reason != "" {
			ruling.LeaveOut = append(ruling.LeaveOut, state.Exclusion{Host: h.Name, Reason: reason})
		}
	}
	ruling.Start = make([]*state.Host, 0, len(queue.Candidates))
	for _, h := range queue.Candidates {
		switch {
		case gone(h, nodes) != "":
		case !wentDown(h, nodes[h.Name]):
			ruling.Start = append(ruling.Start, h)
		case queue.Stalled >= p.Timeout && !isCore(h):
			ruling.LeaveOut = append(ruling.LeaveOut, state.Exclusion{Host: h.Name, Reason: "its Node is no longer Ready"})
		default:
			ruling.Wait = h.Name + " must wait: its Node is no longer Ready"
		}
	}
	return ruling
}

func gone(h *state.Host, nodes map[string]*kube.Node) string {
	if !h.Node || h.Recreating {
		return ""
	}
	return nodes[h.Name].Gone(h.Created)
}

// wentDown reports whether a Node that worked when the run began is not Ready, and not in orchd's hands.
func wentDown(h *state.Host, node *kube.Node) bool {
	return node != nil && !node.Ready && h.Down == "" && !h.Recreating && (node.Hold == nil || node.HoldLifted())
}

func isCore(h *state.Host) bool {
	return h.HasRole(state.RoleControlPlane) || h.HasRole(state.RoleEtcd)
}

// tooMuchDown says why the cluster cannot spare another Node.
func tooMuchDown(client *kube.Client, queue *state.Queue, nodes map[string]*kube.Node) error {
	run := queue.Run
	var down []string
	grown := false
	for _, h := range run.Hosts {
		node := nodes[h.Name]
		if node == nil || node.Ready && !node.Quarantined || slices.Contains(queue.InFlight, h) {
			continue
		}
		changed := comeback.Changed(client, run, h.Name)
		switch recreated := changed && run.Does(state.Joins, h); {
		case !recreated && gone(h, nodes) != "", h.Down == "" && !wentDown(h, node), h.Recreating:
		case h.Down != "":
			down = append(down, h.Name)
		case isCore(h):
			return fmt.Errorf("%s is no longer Ready, and the cluster cannot do without it; mend it and resume, or `orchd remove %[1]s --force`", h.Name)
		case changed:
			return fmt.Errorf("%s is no longer Ready since this run changed it; mend it and resume, "+
				"or, if the change is not the cause, start a new run, which counts it as down", h.Name)
		default:
			down, grown = append(down, h.Name), true
		}
	}
	if grown && len(down) > run.MaxDown {
		return fmt.Errorf("more Nodes are down than the %d that max_down allows: %s; mend them and resume, or start a new run with a higher max_down",
			run.MaxDown, abridge.Join(down, ", "))
	}
	return nil
}

func kuredAtWork(locks []kube.KuredLock, nodes map[string]*kube.Node) error {
	for _, lock := range locks {
		if nodes[lock.Node] != nil {
			return fmt.Errorf("kured holds its lock to reboot %s; if it is stuck, `kubectl -n %s annotate daemonset %s %s-` frees it",
				lock.Node, lock.Namespace, lock.DaemonSet, kube.KuredLockAnnotation)
		}
	}
	return nil
}

// Skips names the Nodes that an autoscaler is removing already.
func (p *undisturbed) Skips(ctx context.Context, run *state.Run) map[string]string {
	reasons := map[string]string{}
	if client, err := p.world.Kube(); err == nil {
		// The pre-checks report a cluster that cannot be read.
		_ = client.Glance(ctx, func(nodes map[string]*kube.Node) {
			for _, h := range run.Hosts {
				if reason := gone(h, nodes); reason != "" {
					reasons[h.Name] = reason
				}
			}
		})
	}
	return reasons
}
