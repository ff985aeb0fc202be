package kubesim

import (
	"net/http"
	"slices"
	"strconv"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
)

// historyLength is how many changes of a table a new watch can at least catch up on.
const historyLength = 10_000

// A change lacks before for a new object, and after for a deleted one.
type change struct {
	revision      uint64
	before, after object
}

type history struct {
	changes []change
	// forgotten is the revision of the last change that was dropped.
	forgotten uint64
}

func (h *history) add(c change) {
	if len(h.changes) == 2*historyLength {
		h.forgotten = h.changes[historyLength-1].revision
		h.changes = slices.Delete(h.changes, 0, historyLength)
	}
	h.changes = append(h.changes, c)
}

// A watcher is an open watch. The cluster's lock guards its fields.
type watcher struct {
	query query
	// term is where the watcher is filed, so that a change meets only those it may concern.
	term    term
	seen    uint64
	pending []watch.Event
	wake    chan struct{}
}

func (t *table) publish(c change, terms []term) {
	t.history.add(c)
	if len(t.watchers) == 0 {
		return
	}
	obj := c.after
	if obj == nil {
		obj = c.before
	}
	for _, term := range append(terms, everything, withName(obj.GetName())) {
		for w := range t.watchers[term] {
			w.offer(c)
		}
	}
}

func (w *watcher) offer(c change) {
	if c.revision <= w.seen {
		return
	}
	w.seen = c.revision
	switch was, is := w.query.matches(c.before), w.query.matches(c.after); {
	case was && is:
		w.send(watch.Modified, c.after)
	case is:
		w.send(watch.Added, c.after)
	case was:
		last := c.before.DeepCopyObject().(object)
		last.SetResourceVersion(strconv.FormatUint(c.revision, 10))
		w.send(watch.Deleted, last)
	}
}

func (w *watcher) send(kind watch.EventType, obj runtime.Object) {
	w.pending = append(w.pending, watch.Event{Type: kind, Object: obj})
	select {
	case w.wake <- struct{}{}:
	default:
	}
}

// watch files a watcher that already holds what happened since the revision that r asks for.
func (t *table) watch(r *request) (*watcher, error) {
	q, err := parseQuery(t, r.key.namespace, r.params)
	if err != nil {
		return nil, err
	}
	since, err := r.number("resourceVersion")
	if err != nil {
		return nil, err
	}
	w := &watcher{query: q, term: q.narrowest(t), seen: since, wake: make(chan struct{}, 1)}
	if name, ok := q.fields.RequiresExactMatch("metadata.name"); ok {
		w.term = withName(name)
	}
	switch streamsList := r.params.Get("sendInitialEvents") == "true"; {
	case since == 0 || streamsList:
		for _, obj := range q.run(t) {
			w.send(watch.Added, obj)
		}
		if streamsList {
			w.send(watch.Bookmark, t.endOfList())
		}
	case since < t.history.forgotten:
		return nil, apierrors.NewResourceExpired("too old resource version")
	default:
		for _, c := range t.history.changes {
			w.offer(c)
		}
	}
	addTo(t.watchers, w.term, w)
	return w, nil
}

func (t *table) endOfList() object {
	mark := t.blank()
	mark.GetObjectKind().SetGroupVersionKind(t.kind)
	mark.SetResourceVersion(strconv.FormatUint(t.store.revision, 10))
	mark.SetAnnotations(map[string]string{metav1.InitialEventsAnnotationKey: "true"})
	return mark
}

// stream writes the watcher's events until the client, its timeout or the cluster ends the watch.
func (c *Cluster) stream(out http.ResponseWriter, r *request, w *watcher) {
	defer c.do(func() { removeFrom(r.table.watchers, w.term, w) })
	var timeout <-chan time.Time
	if seconds, err := r.number("timeoutSeconds"); err == nil && seconds > 0 {
		timeout = time.After(time.Duration(seconds) * time.Second)
	}
	out.Header().Set("Content-Type", r.format.MediaType)
	encoder, control := eventEncoder(out, r.format), http.NewResponseController(out)
	for control.Flush() == nil {
		select {
		case <-w.wake:
		case <-timeout:
			return
		case <-r.gone:
			return
		case <-c.done:
			return
		}
		var events []watch.Event
		c.do(func() { events, w.pending = w.pending, nil })
		for _, event := range events {
			if encoder.Encode(&event) != nil {
				return
			}
		}
	}
}
