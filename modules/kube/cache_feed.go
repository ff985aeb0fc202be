package kube

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
)

// watchLength is how long the server is asked to keep a watch. If it stays silent
// beyond that, requestTimeout ends the watch.
const watchLength = requestTimeout - 10*time.Second

var errWatchEnded = errors.New("the watch ended at once")

type index[O any] interface {
	put(O)
	remove(O)
}

// A modelIndex is the forecast's index of the same objects.
type modelIndex[O any] interface {
	Put(O)
	Remove(O)
}

type anyList interface {
	runtime.Object
	metav1.ListInterface
}

type source struct {
	list  func(context.Context, metav1.ListOptions) (anyList, error)
	watch func(context.Context, metav1.ListOptions) (watch.Interface, error)
}

type typedSource[L anyList] interface {
	List(context.Context, metav1.ListOptions) (L, error)
	Watch(context.Context, metav1.ListOptions) (watch.Interface, error)
}

func sourceOf[L anyList](typed typedSource[L]) source {
	list := func(ctx context.Context, options metav1.ListOptions) (anyList, error) {
		return typed.List(ctx, options)
	}
	return source{list, typed.Watch}
}

// A feed keeps one index of the cache current. client-go's reflector would hold a whole
// list before trimming it, and does not say when it has lost touch.
type feed[O metav1.Object, I index[O], M modelIndex[O]] struct {
	cache      *cache
	what       string
	source     source
	empty      func() I
	place      *I
	emptyModel func() M
	model      *M
	link       link
	// version is where the next watch goes on. It is empty if a list must come first.
	version string
}

func (f *feed[O, I, M]) follow(ctx context.Context) {
	rest := shortestPause
	for {
		started := time.Now()
		err := f.listAndWatch(ctx)
		if time.Since(started) > longestPause {
			rest = shortestPause
		}
		if apierrors.IsResourceExpired(err) || apierrors.IsGone(err) || apierrors.HasStatusCause(err, metav1.CauseTypeResourceVersionTooLarge) {
			f.version = ""
		}
		if err == nil && time.Since(started) > longestPause {
			f.cache.relink(&f.link, false, nil)
			continue
		}
		f.cache.relink(&f.link, false, fmt.Errorf("watching %s: %w", f.what, cmp.Or(err, errWatchEnded)))
		if !pause(ctx, rest) {
			return
		}
		rest = min(2*rest, longestPause)
	}
}

func (f *feed[O, I, M]) listAndWatch(ctx context.Context) error {
	if f.version == "" {
		if err := f.list(ctx); err != nil {
			return err
		}
	}
	events, err := f.source.watch(ctx, metav1.ListOptions{
		ResourceVersion: f.version, AllowWatchBookmarks: true, TimeoutSeconds: new(int64(watchLength.Seconds())),
	})
	if err != nil {
		return err
	}
	defer events.Stop()
	// After some failures to connect, client-go returns no error but a watch that has ended.
	select {
	case event, open := <-events.ResultChan():
		if !open {
			return errWatchEnded
		}
		if err := f.apply(event); err != nil {
			return err
		}
	default:
	}
	f.cache.relink(&f.link, true, nil)
	for event := range events.ResultChan() {
		if err := f.apply(event); err != nil {
			return err
		}
	}
	return ctx.Err()
}

func (f *feed[O, I, M]) list(ctx context.Context) error {
	fresh, model, version := f.empty(), f.emptyModel(), ""
	err := eachPage(ctx, f.source.list, metav1.ListOptions{}, func(page anyList) {
		version = page.GetResourceVersion()
		_ = meta.EachListItem(page, func(item runtime.Object) error { // a typed list always has items
			fresh.put(item.(O))
			model.Put(item.(O))
			return nil
		})
	})
	if err == nil {
		f.version = version
		f.cache.change(func() { *f.place, *f.model = fresh, model })
	}
	return err
}

func (f *feed[O, I, M]) apply(event watch.Event) error {
	object, expected := event.Object.(O)
	if !expected {
		return apierrors.FromObject(event.Object)
	}
	switch event.Type {
	case watch.Added, watch.Modified:
		f.cache.change(func() { (*f.place).put(object); (*f.model).Put(object) })
	case watch.Deleted:
		f.cache.change(func() { (*f.place).remove(object); (*f.model).Remove(object) })
	default: // a bookmark
	}
	switch raw := event.Object.(type) {
	case *corev1.Node:
		f.cache.changes.notify(raw.Name)
	case *corev1.Pod:
		f.cache.changes.notify(raw.Spec.NodeName)
	}
	f.version = object.GetResourceVersion()
	return nil
}
