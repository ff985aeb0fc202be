//go:build e2e

package lab

import (
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
)

const (
	minMembers  = 2
	minReplicas = 2
	// flapLimit is how long a failing probe is put down to a starved CPU.
	flapLimit = 10 * time.Second
)

// A judge turns what a Watcher sees into complaints.
type judge struct {
	complaints []string
	closed     bool

	etcdWasShort bool
	// lastReady is when each web pod was last seen ready.
	lastReady map[types.UID]time.Time
	previous  *sight
	judged    int
	rosters   []roster
	// rolledBack are the hosts that may reboot a second time.
	rolledBack []string
}

func (j *judge) complain(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); !slices.Contains(j.complaints, text) {
		j.complaints = append(j.complaints, text)
	}
}

// etcd wants to see a shortage twice running, since the watcher itself may have been starved once.
// No reboot is over that soon.
func (j *judge) etcd(up []string) {
	short := len(up) < minMembers
	if short && j.etcdWasShort {
		j.complain("etcd had only these members up: %v", up)
	}
	j.etcdWasShort = short
}

// cluster takes a sight, and all the halts that came before it.
func (j *judge) cluster(now sight, halts []halt) {
	j.web(now)
	j.rosters = append(j.rosters, roster{now.at, now.inService()})
	for ; j.judged < len(halts); j.judged++ {
		h := halts[j.judged]
		if h.status == statusReboot {
			j.reboot(h, halts[:j.judged])
		}
		// Either neighbouring sight may be far from the halt, so both must object.
		why := now.undrained(h.host)
		if h.status != statusCrash && why != "" && (j.previous == nil || j.previous.undrained(h.host) != "") {
			j.complain("%s went down undrained: %s", h.host, why)
		}
	}
	j.previous = &now
}

func (j *judge) reboot(h halt, earlier []halt) {
	first := slices.Index(earlier, h)
	switch {
	case first < 0:
	case !slices.Contains(j.rolledBack, h.host):
		j.complain("%s rebooted twice", h.host)
	case slices.Contains(earlier[first+1:], h):
		j.complain("%s rebooted three times", h.host)
	}
}

// web counts a deleted replica as lost at once, and one whose probe fails only after flapLimit.
func (j *judge) web(now sight) {
	if j.lastReady == nil {
		j.lastReady = map[types.UID]time.Time{}
	}
	serving := 0
	for _, pod := range now.pods {
		if pod.Namespace != corev1.NamespaceDefault || pod.Labels["app"] != "web" || pod.DeletionTimestamp != nil {
			continue
		}
		if slices.ContainsFunc(pod.Status.Conditions, isReady) {
			j.lastReady[pod.UID] = now.at
		}
		if now.at.Sub(j.lastReady[pod.UID]) < flapLimit {
			serving++
		}
	}
	if serving < minReplicas {
		j.complain("web had %d ready replicas", serving)
	}
}

func isReady(c corev1.PodCondition) bool {
	return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
}
