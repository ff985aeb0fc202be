//go:build e2e

package lab

import (
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const lookEvery = 400 * time.Millisecond

// A Watcher looks at the cluster from outside, a few times a second.
type Watcher struct {
	lab     *Lab
	stop    context.CancelFunc
	running sync.WaitGroup
	// earlier is how many halts power.log had when the watch began.
	earlier int
	began   time.Time

	mu    sync.Mutex
	judge judge
}

// Watch fails the test if, from now until its end, etcd has fewer than two members up, web has
// fewer than two ready replicas or loses a call, or a node goes down undrained or reboots twice.
func (l *Lab) Watch() *Watcher {
	l.t.Helper()
	halts, err := l.halts()
	l.must(err)
	ctx, stop := context.WithCancel(context.Background())
	w := &Watcher{lab: l, stop: stop, earlier: len(halts), began: time.Now()}
	w.running.Go(func() { repeat(ctx, w.lookAtEtcd) })
	w.running.Go(func() { repeat(ctx, w.lookAtCluster) })
	l.t.Cleanup(func() {
		for _, complaint := range w.Stop() {
			l.t.Errorf("watcher: %s", complaint)
		}
	})
	return w
}

// Stop ends the watch and hands over its complaints, which then no longer fail the test.
func (w *Watcher) Stop() []string {
	w.stop()
	w.running.Wait()
	if unjudged := len(w.halts()) - w.judge.judged; unjudged > 0 && !w.judge.closed {
		w.judge.complain("%d hosts went down, and the API has not answered since", unjudged)
	}
	if !w.judge.closed {
		w.judgeCalls()
	}
	complaints := w.judge.complaints
	w.judge.complaints, w.judge.closed = nil, true
	return complaints
}

// ExpectRollback lets hosts reboot a second time.
func (w *Watcher) ExpectRollback(hosts ...string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.judge.rolledBack = append(w.judge.rolledBack, hosts...)
}

// Cordoned returns the nodes that were in service at the first look, and out of it at a later one.
func (w *Watcher) Cordoned() (nodes []string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if len(w.judge.rosters) == 0 {
		return nil
	}
	for _, node := range w.judge.rosters[0].nodes {
		if slices.ContainsFunc(w.judge.rosters, func(r roster) bool { return !slices.Contains(r.nodes, node) }) {
			nodes = append(nodes, node)
		}
	}
	return nodes
}

// OutTogether returns each set of several nodes that was seen out of service at once, as "a b".
func (w *Watcher) OutTogether() (sets []string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, r := range w.judge.rosters {
		out := slices.DeleteFunc(slices.Clone(w.judge.rosters[0].nodes), func(node string) bool { return slices.Contains(r.nodes, node) })
		if set := strings.Join(out, " "); len(out) > 1 && !slices.Contains(sets, set) {
			sets = append(sets, set)
		}
	}
	return sets
}

// Drains returns how often a node has gone out of service.
func (w *Watcher) Drains(node string) (count int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for i := 1; i < len(w.judge.rosters); i++ {
		if slices.Contains(w.judge.rosters[i-1].nodes, node) && !slices.Contains(w.judge.rosters[i].nodes, node) {
			count++
		}
	}
	return count
}

// Reboots returns the hosts that have rebooted since the watch began, in order.
func (w *Watcher) Reboots() (hosts []string) {
	for _, h := range w.halts() {
		if h.status == statusReboot {
			hosts = append(hosts, h.host)
		}
	}
	return hosts
}

// repeat looks once more after the end, so that nothing that came before it is missed.
func repeat(ctx context.Context, look func()) {
	for ended := false; !ended; {
		look()
		select {
		case <-ctx.Done():
			ended = true
		case <-time.After(lookEvery):
		}
	}
	look()
}

func (w *Watcher) halts() []halt {
	halts, err := w.lab.halts()
	if err != nil || len(halts) < w.earlier {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.judge.complain("power.log cannot be read, or was reset: %v", err)
		return nil
	}
	return halts[w.earlier:]
}

func (w *Watcher) lookAtEtcd() {
	up := listeningMembers()
	w.mu.Lock()
	defer w.mu.Unlock()
	w.judge.etcd(up)
}

// lookAtCluster skips a look that the API does not answer, as when the balancer's server reboots.
func (w *Watcher) lookAtCluster() {
	halts := w.halts()
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	nodes, err := w.lab.API.CoreV1().Nodes().List(ctx, metav1.ListOptions{})
	if err != nil {
		return
	}
	at := time.Now()
	pods, err := w.lab.API.CoreV1().Pods(metav1.NamespaceAll).List(ctx, metav1.ListOptions{})
	if err != nil {
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.judge.cluster(sight{at, nodes.Items, pods.Items}, halts)
}
