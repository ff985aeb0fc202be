package kube

import (
	"context"
	"encoding/json"

	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// openRunAnnotation outlasts the lock, and holds the OpenRun that has changed the cluster last.
const openRunAnnotation = "orchd.io/open-run"

// The states of an OpenRun that are not the result of a run.
const (
	RunLive   = "running"
	RunKilled = "killed"
)

// An OpenRun is one, of any machine, that can still go on. The JSON names are a stored format.
type OpenRun struct {
	Run           string `json:"run"`
	Orchestration string `json:"orchestration"`
	Machine       string `json:"machine"`
	// State is RunLive, RunKilled, or the result with which it stopped.
	State string `json:"state"`
}

func openRunOf(lease *coordinationv1.Lease) (run OpenRun) {
	_ = json.Unmarshal([]byte(lease.Annotations[openRunAnnotation]), &run) // one that is damaged counts as none
	return run
}

func (h Holder) open(state string) OpenRun { return OpenRun{h.Run, h.Orchestration, h.Machine, state} }

func setOpenRun(lease *coordinationv1.Lease, run OpenRun) {
	text, _ := json.Marshal(run) // strings always encode
	lease.Annotations[openRunAnnotation] = string(text)
}

// Ended has Release record how the holder's run has ended. finished says that nothing is left of it to resume.
func (l *Lease) Ended(result string, finished bool) {
	l.marking.Lock()
	defer l.marking.Unlock()
	l.result, l.finished = result, finished
}

// recordEnd also forgets another machine's run once the same orchestration has gone through, if only with nothing to do.
func (l *Lease) recordEnd(lease *coordinationv1.Lease) {
	l.marking.Lock()
	defer l.marking.Unlock()
	switch holder, open := holderOf(lease), openRunOf(lease); {
	case l.result == "":
	case l.finished && (open.Run == l.run || open.Orchestration == holder.Orchestration && l.result == "ok"):
		delete(lease.Annotations, openRunAnnotation)
	case open.Run == l.run:
		setOpenRun(lease, holder.open(l.result))
	}
}

// OpenRuns returns the run that holds the lock or died with it, and the last to change the cluster if that is another.
func (c *Client) OpenRuns(ctx context.Context) (runs []OpenRun, err error) {
	lease, err := persist(ctx, c.timing.blip, func() (*coordinationv1.Lease, error) { return c.leases.Get(ctx, leaseName, metav1.GetOptions{}) })
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	holder := holderOf(lease)
	switch {
	case holder.Identity == "":
	case lease.Spec.RenewTime == nil || c.servers.now().Sub(lease.Spec.RenewTime.Time) > leaseDuration:
		runs = append(runs, holder.open(RunKilled))
	default:
		runs = append(runs, holder.open(RunLive))
	}
	if last := openRunOf(lease); last.Run != "" && last.Run != holder.Run {
		runs = append(runs, last)
	}
	return runs, nil
}
