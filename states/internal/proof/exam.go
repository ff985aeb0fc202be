package proof

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"orchd/engine/state"
	"orchd/modules/kube"
)

// An Exam is one host's way through its proof. Its methods must not be called at the same time.
type Exam struct {
	prover *Prover
	call   *state.Call
	host   *state.Host
	began  time.Time
	// probe is nil where no pod is wanted.
	probe *probe
	// inService says that nothing has just been changed, so that there is nothing to wait out.
	inService bool
	// Excused, if set, says of a pod that it is none of this run's business.
	Excused func(*kube.PodFault) bool
	// ExcusedUnit does the same for a unit that has failed.
	ExcusedUnit func(name string) bool

	// What the last look found.
	node   kube.Node
	vitals *vitals
	before *kube.Baseline

	spells map[string]*spell
	// deaths holds the containers of each component that were seen dead, and restarts each pod's count when it first failed.
	deaths   map[string]map[string]bool
	restarts map[string]int
}

// Examine begins an Exam. With probePod, the caller must End it.
func (p *Prover) Examine(call *state.Call, h *state.Host, probePod bool) *Exam {
	e := &Exam{
		prover: p, call: call, host: h, began: time.Now(), vitals: &vitals{},
		spells: map[string]*spell{}, deaths: map[string]map[string]bool{}, restarts: map[string]int{},
	}
	// `orchd plan` changes nothing.
	if probePod && call.Run.ID != "" {
		e.probe = &probe{}
	}
	return e
}

// ErrLookAgain says that the probe pod has worked. Only a Health that was read after that is known to be fresh.
var ErrLookAgain = errors.New("a last look")

// Look returns nil if the Node works, and a hopeless error once it plainly will not.
// It calls also when the kubelet and the runtime run, for the caller's own checks.
func (e *Exam) Look(ctx context.Context, health kube.Health, also func(context.Context) error) error {
	client, err := e.prover.world.Kube()
	if err != nil {
		return err
	}
	e.node, e.before = health.Node, client.Baseline(health.Node, e.call.Run.ID)
	if err := e.weigh(e.checkAll(ctx, health, also)); err != nil {
		return err
	}
	// The probe pod has its own limits, since it may have to be tried on another Node too.
	if err := e.weigh(e.checkProbe(ctx, client)); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, lookTimeout)
	defer cancel()
	if err := e.weigh(e.checkSettled(health)); err != nil {
		return err
	}
	if err := e.weigh(e.checkAilments(ctx, client)); err != nil {
		return err
	}
	return e.weigh(e.checkHeartbeat(ctx, client))
}

// lookTimeout keeps one silent host from using up the whole wait in a single look.
const lookTimeout = 30 * time.Second

func (e *Exam) checkAll(ctx context.Context, health kube.Health, also func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, lookTimeout)
	defer cancel()
	if err := e.checkHost(ctx); err != nil {
		return err
	}
	// A full disk makes much else fail, so it comes first.
	if err := cmp.Or(e.checkDisks(), e.checkNode(health)); err != nil {
		return err
	}
	return cmp.Or(also(ctx), e.checkPods(health), e.checkUnits(), e.checkForwarding())
}

// LookAtHost is the part of a Look that needs no API. It returns nil unless it finds the host at fault.
func (e *Exam) LookAtHost(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, lookTimeout)
	defer cancel()
	if f, found := errors.AsType[*fault](e.checkHost(ctx)); found {
		return e.weigh(f)
	}
	return nil
}

// Passed lets later runs take the Node as it is now. One that is held must be put back for that.
func (e *Exam) Passed(ctx context.Context, client *kube.Client) {
	if e.before == nil || e.call.Run.ID == "" || e.node.Hold != nil {
		return
	}
	if err := client.SettleBaseline(ctx, e.node); err != nil {
		e.call.Warn("the next run will compare %s with what it was before this one: %v", e.host.Name, err)
	}
	c := e.prover.changeOf(e.host)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.kept = false
}

// survey fails only if the Node cannot be read.
func (e *Exam) survey(ctx context.Context, client *kube.Client) (kube.Health, error) {
	all, err := client.Survey(ctx, []string{e.host.Name})
	health := all[e.host.Name]
	if errors.Is(health.Problem, kube.ErrNotFound) {
		err = health.Problem
	}
	// Only by the run's ID does a resumed run find the Baseline of a Node that it has put back. Survey then goes by it too.
	if err == nil && client.Baseline(health.Node, "") == nil && client.Baseline(health.Node, e.call.Run.ID) != nil {
		return e.survey(ctx, client)
	}
	return health, err
}

// A fault is something on the node that does not work.
type fault struct {
	error
	// key is the same for as long as it is the same fault.
	key string
	// patience is for how long it may last before waiting is given up; zero is for ever.
	patience time.Duration
	// words, if set, fetches its cause.
	words func(context.Context) string
}

func (f *fault) Unwrap() error { return f.error }

// How long a fault may last.
const (
	// plainPatience outlasts two of systemd's restarts of a kubelet.
	plainPatience = 25 * time.Second
	// networkPatience leaves a network plugin the time to spread its routes.
	networkPatience = time.Minute
	// A fault that has not been seen for respite is over.
	respite = 20 * time.Second
)

// A spell is the time for which a fault has lasted.
type spell struct{ first, last time.Time }

// weigh makes a fault hopeless that has outlasted its patience. The time in which the host is still booting does not count.
func (e *Exam) weigh(err error) error {
	f, ok := errors.AsType[*fault](err)
	if !ok || f.patience == 0 {
		return err
	}
	now, s := time.Now(), e.spells[f.key]
	if s == nil || now.Sub(s.last) > respite || e.vitals.booting {
		s = &spell{first: now}
		e.spells[f.key] = s
	}
	if s.last = now; now.Sub(s.first) >= f.patience {
		return kube.Hopeless(fmt.Errorf("for %s now, %w", now.Sub(s.first).Round(time.Second), err))
	}
	return err
}
