// Package kubesim simulates a Kubernetes cluster behind an API that client-go can talk to.
//
// One store holds every object. Stored objects are never modified, only replaced, so they can be
// shared and encoded without a lock. Each change queues work for the controllers that it concerns,
// and that work is done before the lock is released: a client never sees a controller lag.
package kubesim

import (
	"errors"
	"fmt"
	"sync"
	"time"
)

// Options describe a cluster.
type Options struct {
	Nodes []NodeSpec
	// PodsPerNode adds deployments under budgets, with this many pods for each node that takes workloads.
	PodsPerNode int
	// Apps are added besides.
	Apps []App
	// PodStart is how long a pod, or a kubelet after a boot, needs to become ready.
	// PodStop is how long a pod needs to stop.
	PodStart, PodStop time.Duration
	// Faults are injected in order; see FaultHelp.
	Faults []string
	// OnEvent, if set, is told of each EventCordon and EventUncordon. It may call the Cluster.
	OnEvent func(kind, node string)
}

// A NodeSpec describes one node.
type NodeSpec struct {
	Name, Address, Zone, BootID string
	ControlPlane                bool
	// APIEndpoint is the host:port of a control plane's own API server.
	APIEndpoint string
}

// The kinds of event that Options.OnEvent is told of.
const (
	EventCordon   = "cordon"
	EventUncordon = "uncordon"
)

// A Cluster is a simulated cluster. Its methods may be called concurrently.
type Cluster struct {
	opts Options
	done chan struct{}

	mu     sync.Mutex
	closed bool
	*store
	work        workQueues
	machines    map[string]*machine
	scheduler   scheduler
	tallies     map[string]tally
	pages       pages
	forbidden   []permission
	podNetworks podNetworks
	record      record
	// planting is set while the cluster is being furnished, when pods are ready at once.
	planting bool
	// notices are calls to make once the lock is released.
	notices []func()
}

// New returns a cluster in which every node and pod is ready, but for what the faults say.
func New(opts Options) (*Cluster, error) {
	if err := opts.validate(); err != nil {
		return nil, err
	}
	c := &Cluster{
		opts:      opts,
		done:      make(chan struct{}),
		store:     newStore(),
		machines:  map[string]*machine{},
		scheduler: newScheduler(),
		tallies:   map[string]tally{},
		pages:     pages{rest: map[string]listing{}},
		record:    newRecord(),
	}
	c.startControllers()
	c.do(func() { c.plant(nil, c.seed) })
	for _, fault := range opts.Faults {
		if err := c.Inject(fault); err != nil {
			c.Close()
			return nil, err
		}
	}
	return c, nil
}

func (o Options) validate() error {
	if len(o.Nodes) == 0 {
		return errors.New("a cluster needs at least one node")
	}
	if o.PodsPerNode < 0 || o.PodStart < 0 || o.PodStop < 0 {
		return errors.New("the pods per node and their start and stop times cannot be negative")
	}
	seen := map[string]bool{}
	for _, node := range o.Nodes {
		if node.Name == "" || seen[node.Name] {
			return fmt.Errorf("node name %q is empty or used twice", node.Name)
		}
		seen[node.Name] = true
	}
	for _, app := range o.Apps {
		for _, node := range app.Nodes {
			if !seen[node] {
				return fmt.Errorf("app %s: there is no node %q", app.Name, node)
			}
		}
	}
	return nil
}

// Close ends all watches, and stops everything that happens with time.
func (c *Cluster) Close() {
	c.do(func() {
		if !c.closed {
			c.closed = true
			close(c.done)
		}
	})
}

// do runs change under the lock, and lets the controllers finish what follows from it.
func (c *Cluster) do(change func()) {
	for _, notify := range c.locked(change) {
		notify()
	}
}

func (c *Cluster) locked(change func()) (notices []func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	change()
	c.work.settle()
	notices, c.notices = c.notices, nil
	return notices
}

// after runs change under the lock once delay has passed. The caller holds the lock.
func (c *Cluster) after(delay time.Duration, change func()) {
	if delay == 0 {
		c.work.due = append(c.work.due, change)
		return
	}
	time.AfterFunc(delay, func() {
		c.do(func() {
			if !c.closed {
				change()
			}
		})
	})
}

func (c *Cluster) announce(kind, node string) {
	if c.opts.OnEvent != nil {
		c.notices = append(c.notices, func() { c.opts.OnEvent(kind, node) })
	}
}
