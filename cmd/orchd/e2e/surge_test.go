//go:build e2e

package e2e

import (
	"errors"
	"os"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
	watchtools "k8s.io/client-go/tools/watch"

	"orchd/cmd/internal/lab"
)

func TestSurgeLeavesNoGapEvenThroughAKill(t *testing.T) {
	l := openLong(t)
	plant(t, l, "app=solo")
	l.RequireReboot(workerNodes...)
	shape := func() string {
		return l.Kubectl("get", "-n", "planted", "deployment/solo", "-o", "jsonpath={.spec.replicas} {.metadata.labels}")
	}
	was, marks, watcher, fewestServing := shape(), marksOnNodes(t, l), l.Watch(), followSolo(t, l)

	run := l.Start("run", update, "surge=true", "batch=auto")
	l.Await("a second replica", func() error {
		if now := shape(); !strings.HasPrefix(now, "2 ") {
			return errors.New(now)
		}
		return nil
	})
	run.Signal(os.Kill)
	run.Wait()
	t.Logf("at the kill: solo is %s, and the taints are %s", shape(), l.Kubectl("get", "nodes", "-o", "jsonpath={.items[*].spec.taints[*].key}"))
	l.Orchd(0, "resume")

	wantReboots(t, watcher, workerNodes...)
	wantMarks(t, l, marks, butForHistory)
	if now := shape(); now != was {
		t.Errorf("solo was %s, and is %s", was, now)
	}
	if fewest := fewestServing(); fewest != 1 {
		t.Errorf("solo had %d replicas serving at its lowest", fewest)
	}
}

func serves(pod *corev1.Pod) bool {
	return pod.DeletionTimestamp == nil && slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
	})
}

// followSolo sees every change of solo's pods, so that no gap is too short for it.
func followSolo(t *testing.T, l *lab.Lab) (fewestServing func() int) {
	pods := l.API.CoreV1().Pods("planted")
	list, err := pods.List(t.Context(), metav1.ListOptions{})
	if err != nil {
		t.Fatal(err)
	}
	events, err := watchtools.NewRetryWatcherWithContext(t.Context(), list.ResourceVersion, &cache.ListWatch{WatchFuncWithContext: pods.Watch})
	if err != nil {
		t.Fatal(err)
	}
	serving := map[string]bool{}
	see := func(pod *corev1.Pod, deleted bool) {
		if delete(serving, pod.Name); !deleted && serves(pod) {
			serving[pod.Name] = true
		}
	}
	for _, pod := range list.Items {
		see(&pod, false)
	}
	result := make(chan int, 1)
	go func() {
		fewest := len(serving)
		for event := range events.ResultChan() {
			if pod, isPod := event.Object.(*corev1.Pod); isPod {
				see(pod, event.Type == watch.Deleted)
				fewest = min(fewest, len(serving))
			}
		}
		result <- fewest
	}()
	return func() int {
		if len(result) > 0 {
			t.Error("the watch on solo ended early")
		}
		events.Stop()
		return <-result
	}
}
