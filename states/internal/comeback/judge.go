package comeback

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"orchd/modules/abridge"
	"orchd/modules/kube"
)

const (
	// settleTime is how long a pod that has just crashed must be ready to count as running.
	settleTime = 10 * time.Second
	// successorPatience is how long a controller that cannot be read is given to make a pod.
	successorPatience = 30 * time.Second
)

// A debt is a record that is being waited for.
type debt struct {
	client *kube.Client
	node   string
	record
	// began is the start of the wait, by the API servers' clock.
	began time.Time
	// patience is until when a controller that cannot be read may take.
	patience time.Time
	// cordoned says that the Node stays cordoned meanwhile, as where that is the operator's doing.
	cordoned bool
	// heir reports whether a Node that is still out of service will wait for the pod in its turn.
	heir func(kube.Replica) bool

	// failing holds the successors that were not running at the last look.
	failing  []kube.Replica
	warnings []string
}

// look returns nil once every workload runs again.
func (d *debt) look(ctx context.Context) error {
	reasons, err := d.survey(ctx)
	if err != nil || len(reasons) == 0 {
		return err
	}
	return errors.New(abridge.Join(reasons, "; "))
}

// survey strikes off the workloads that run again, and says what is wrong with the others.
func (d *debt) survey(ctx context.Context) (reasons []string, err error) {
	replicas, err := d.client.PodsOf(ctx, d.owners()...)
	if err != nil {
		return nil, err
	}
	d.failing = nil
	var left []workload
	for _, w := range d.Workloads {
		if reason := d.judge(ctx, w, replicas[w.Owner]); reason != "" {
			left, reasons = append(left, w), append(reasons, reason)
		}
	}
	d.Workloads = left
	return reasons, nil
}

// judge returns why the workload does not run again yet, or "".
func (d *debt) judge(ctx context.Context, w workload, pods []kube.Replica) string {
	now := d.client.Now()
	runs := func(p kube.Replica) bool { return p.Steady(now) || p.Ready && now.Sub(p.ReadyChanged) >= settleTime }
	if countOf(pods, runs) >= w.Ready {
		return ""
	}
	successors := slices.DeleteFunc(slices.Clone(pods), func(p kube.Replica) bool { return !p.Live || p.Created.Before(d.Since) })
	// With other Nodes in flight, nobody can tell whose successor a pod is. So any that is not running counts, unless it is clearly theirs.
	replaced := countOf(successors, runs) >= w.Evicted
	var awaited, stranded []kube.Replica
	for _, p := range successors {
		switch {
		case runs(p), replaced && p.Created.After(d.began), replaced && p.Unschedulable && d.heir(p):
		case p.Unschedulable && d.cordoned:
			stranded = append(stranded, p)
		default:
			awaited = append(awaited, p)
		}
	}
	switch {
	case len(awaited) > 0:
		d.failing = append(d.failing, awaited...)
		return awaited[0].Describe()
	case len(stranded) > 0:
		d.warnings = append(d.warnings, fmt.Sprintf("%s, while %s stays cordoned", stranded[0].Describe(), d.node))
		return ""
	case replaced:
		return ""
	}
	return d.judgeShortage(ctx, w, countOf(pods, func(p kube.Replica) bool { return p.Live }), countOf(pods, runs))
}

// judgeShortage tells a workload that has been scaled down or deleted from one whose controller fails to make a pod.
func (d *debt) judgeShortage(ctx context.Context, w workload, live, running int) string {
	wanted, failure, err := d.client.Wanted(ctx, w.Owner)
	switch {
	case errors.Is(err, kube.ErrUncounted) && time.Now().After(d.patience):
		d.warnings = append(d.warnings, fmt.Sprintf(
			"%s has %d of the %d pods that it had before the drain of %s, and is taken as scaled down: %v", w.Owner, running, w.Ready, d.node, err))
		return ""
	case errors.Is(err, kube.ErrUncounted):
		return fmt.Sprintf("%s has not replaced its pod", w.Owner)
	case err != nil:
		return err.Error()
	case live >= min(wanted, w.Ready):
		return ""
	case failure != "":
		return fmt.Sprintf("%s cannot replace its pod: %s", w.Owner, failure)
	}
	return fmt.Sprintf("%s has not replaced its pod", w.Owner)
}
