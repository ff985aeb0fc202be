package kube

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"orchd/modules/kube/forecast"
)

// shortRun is the longest run of a container that still counts towards the kubelet's back-off.
const shortRun = 10 * time.Minute

// longestTrouble bounds what is kept of a message.
const longestTrouble = 400

// A course is how a pod has fared.
type course struct {
	created, deleted, readyChanged unixTime
	// crashed is when one of its containers last ended after a short run.
	crashed  unixTime
	restarts int32

	unschedulable, runsToAnEnd, mustFinish bool
	// trouble is what its status says against it.
	trouble string
}

// A unixTime is a sixth of the size of a time.Time. It is 0 for none.
type unixTime uint32

func unixTimeOf(t *metav1.Time) unixTime {
	if t.IsZero() {
		return 0
	}
	return unixTime(t.Unix())
}

func (t unixTime) time() time.Time { return time.Unix(int64(t), 0) }

func courseOf(raw *corev1.Pod) course {
	c := course{
		created: unixTimeOf(&raw.CreationTimestamp), deleted: unixTimeOf(raw.DeletionTimestamp),
		runsToAnEnd: forecast.RunsToAnEnd(raw), mustFinish: forecast.MustFinish(raw),
	}
	for i := range raw.Status.Conditions {
		if condition := &raw.Status.Conditions[i]; condition.Type == corev1.PodReady {
			c.readyChanged = unixTimeOf(&condition.LastTransitionTime)
		}
	}
	c.trouble, c.unschedulable = forecast.Unschedulable(raw)
	c.trouble = cmp.Or(c.trouble, raw.Status.Message)
	for _, status := range slices.Concat(raw.Status.InitContainerStatuses, raw.Status.ContainerStatuses) {
		c.restarts += status.RestartCount
		last := cmp.Or(status.State.Terminated, status.LastTerminationState.Terminated)
		if last != nil && (status.RestartCount > 0 || last.ExitCode != 0) && last.FinishedAt.Sub(last.StartedAt.Time) < shortRun {
			c.crashed = max(c.crashed, unixTimeOf(&last.FinishedAt))
		}
		if !status.Ready && c.trouble == "" && !c.runsToAnEnd {
			c.trouble = containerTrouble(&status, last)
		}
	}
	c.trouble = strings.ToValidUTF8(strings.Clone(c.trouble[:min(len(c.trouble), longestTrouble)]), "")
	return c
}

func containerTrouble(status *corev1.ContainerStatus, last *corev1.ContainerStateTerminated) string {
	var words []string
	if waiting := status.State.Waiting; waiting != nil {
		words = append(words, strings.TrimSuffix(waiting.Reason+": "+waiting.Message, ": "))
	}
	if last != nil {
		words = append(words, strings.TrimSpace(fmt.Sprintf("last exit with status %d, %s %s", last.ExitCode, last.Reason, last.Message)))
	}
	if words == nil {
		return ""
	}
	return "container " + status.Name + ": " + strings.Join(words, ", ")
}
