// Package comeback follows the workloads that drains evict until they run again, and finds the Node at fault where they do not.
package comeback

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"sync"
	"time"

	"orchd/engine/state"
	"orchd/modules/kube"
)

const recordVersion = 1

// A record is what one Node's drain has evicted. It is kept as a note on the Node, so the JSON names are a stored format.
type record struct {
	Version int    `json:"version"`
	Run     string `json:"run"`
	// Since is just before the first eviction, by the API servers' clock. Younger pods are successors.
	Since     time.Time  `json:"since"`
	Workloads []workload `json:"workloads"`
	// overdue says that it has been waited for in vain.
	overdue bool
	// settlement is set by the Ledger.
	settlement *settlement
}

// A workload is one controller, so a Deployment that is under way is several.
type workload struct {
	kube.Owner
	// Evicted counts its working pods on the Node, and Ready those in the whole cluster.
	Evicted int `json:"evicted"`
	Ready   int `json:"ready"`
}

// parse returns nil for a note that is damaged, or of a version that it does not know.
func parse(node kube.Node) *record {
	var r record
	if json.Unmarshal([]byte(cmp.Or(node.Note(kube.EvictedNote), node.Note(kube.OverdueNote))), &r) != nil || r.Version != recordVersion {
		return nil
	}
	r.overdue = node.Note(kube.EvictedNote) == ""
	return &r
}

func (r *record) find(owner kube.Owner) int {
	return slices.IndexFunc(r.Workloads, func(w workload) bool { return w.Owner == owner })
}

func (r *record) owners() (owners []kube.Owner) {
	for _, w := range r.Workloads {
		owners = append(owners, w.Owner)
	}
	return owners
}

// A Ledger holds the records of one run's cluster. The zero value is ready, and safe for concurrent use.
type Ledger struct {
	mu sync.Mutex
	// records is by Node, and nil until it is loaded. A record in it is never modified.
	records map[string]*record
	// evictors names, for each workload, the Nodes whose records have it.
	evictors map[kube.Owner][]string
	// unfit names the Nodes that the run had put back and then cordoned again, before it was resumed.
	unfit []string
}

// load reads the notes once, and returns the record of call.Host, if it has one.
func (l *Ledger) load(ctx context.Context, client *kube.Client, call *state.Call) (own *record, unfit []string, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.records == nil {
		nodes, err := client.NotedNodes(ctx)
		if err != nil {
			return nil, nil, err
		}
		l.records, l.evictors = map[string]*record{}, map[kube.Owner][]string{}
		for _, node := range nodes {
			l.put(node.Name, parse(node))
			if call.Run.Restored[node.Name] && node.HeldBy(call.Run.ID, false) {
				l.unfit = append(l.unfit, node.Name)
			}
		}
	}
	return l.records[call.Host.Name], l.unfit, nil
}

// put replaces a Node's record, or with nil removes it. The caller holds the mutex.
func (l *Ledger) put(node string, r *record) {
	if old := l.records[node]; old != nil {
		for _, w := range old.Workloads {
			l.evictors[w.Owner] = slices.DeleteFunc(l.evictors[w.Owner], func(name string) bool { return name == node })
		}
	}
	if delete(l.records, node); r != nil {
		l.records[node], r.settlement = r, newSettlement()
		for _, w := range r.Workloads {
			l.evictors[w.Owner] = append(l.evictors[w.Owner], node)
		}
	}
}

// recordsWhere returns the records that pass a test, which must not use the Ledger.
func (l *Ledger) recordsWhere(such func(node string, r *record) bool) map[string]*record {
	l.mu.Lock()
	defer l.mu.Unlock()
	found := map[string]*record{}
	for node, r := range l.records {
		if such(node, r) {
			found[node] = r
		}
	}
	return found
}

// keep stores the record in one of the two notes. nil removes both.
func (l *Ledger) keep(ctx context.Context, client *kube.Client, node string, r *record) error {
	notes := map[kube.Note]string{kube.EvictedNote: "", kube.OverdueNote: ""}
	if r != nil {
		text, _ := json.Marshal(r) // plain fields never fail
		note := kube.EvictedNote
		if r.overdue {
			note = kube.OverdueNote
		}
		notes[note] = string(text)
	}
	l.mu.Lock()
	l.put(node, r)
	l.mu.Unlock()
	return client.SetNotes(ctx, node, notes)
}

// Enter records what the drain of call.Host is about to evict. After a crash it adds to what is on record.
// A pod that did not work, or that nothing will replace for good, is left out.
func (l *Ledger) Enter(ctx context.Context, client *kube.Client, call *state.Call) error {
	earlier, _, err := l.load(ctx, client, call)
	if err != nil {
		return err
	}
	next := &record{Version: recordVersion, Run: call.Run.ID, Since: client.Now().UTC().Truncate(time.Second).Add(-time.Second)}
	if err := next.count(ctx, client, call.Host.Name); err != nil {
		return err
	}
	l.allowForOthers(next)
	if earlier != nil && (earlier.Run == call.Run.ID || call.Host.LeftCordoned()) {
		next.add(earlier)
	}
	switch {
	case len(next.Workloads) > 0:
		return l.keep(ctx, client, call.Host.Name, next)
	case earlier != nil:
		return l.keep(ctx, client, call.Host.Name, nil)
	}
	return nil
}

// allowForOthers also counts as ready the pods that other Nodes in flight have evicted, and that are not back yet.
func (l *Ledger) allowForOthers(r *record) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for i := range r.Workloads {
		w := &r.Workloads[i]
		for _, node := range l.evictors[w.Owner] {
			if other := l.records[node]; other.Run == r.Run {
				w.Ready = max(w.Ready, other.Workloads[other.find(w.Owner)].Ready)
			}
		}
	}
}

func (r *record) count(ctx context.Context, client *kube.Client, node string) error {
	pods, err := client.PodsOn(ctx, node)
	if err != nil {
		return err
	}
	now := client.Now()
	for _, p := range pods {
		if p.Stays || !p.Lasting || p.Owner.Kind == "" || !p.Steady(now) {
			continue
		}
		if r.find(p.Owner) < 0 {
			r.Workloads = append(r.Workloads, workload{Owner: p.Owner})
		}
		r.Workloads[r.find(p.Owner)].Evicted++
	}
	replicas, err := client.PodsOf(ctx, r.owners()...)
	for i := range r.Workloads {
		w := &r.Workloads[i]
		w.Ready = max(w.Evicted, countOf(replicas[w.Owner], func(p kube.Replica) bool { return p.Steady(now) }))
	}
	return err
}

func (r *record) add(earlier *record) {
	r.Since = earlier.Since
	for _, w := range earlier.Workloads {
		if i := r.find(w.Owner); i < 0 {
			r.Workloads = append(r.Workloads, w)
		} else {
			r.Workloads[i].Evicted, r.Workloads[i].Ready = max(r.Workloads[i].Evicted, w.Evicted), max(r.Workloads[i].Ready, w.Ready)
		}
	}
}

func countOf(pods []kube.Replica, such func(kube.Replica) bool) (n int) {
	for _, p := range pods {
		if such(p) {
			n++
		}
	}
	return n
}

// Changed reports whether the run has put the Node back in service.
func Changed(client *kube.Client, run *state.Run, node string) bool {
	return run.Restored[node] || client.PutBack(node)
}
