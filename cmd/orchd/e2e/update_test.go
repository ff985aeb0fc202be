//go:build e2e

// Package e2e runs the built orchd against kubelab. Under -short it runs the part for CI.
package e2e

import (
	"context"
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"orchd/cmd/internal/lab"
)

const update = "orch/update.yaml"

func openLong(t *testing.T) *lab.Lab {
	t.Helper()
	if testing.Short() {
		t.Skip("not in the short part")
	}
	return lab.Open(t)
}

// nodeMarks is all that orchd may put on a Node.
type nodeMarks struct {
	Cordoned            bool
	Labels, Annotations map[string]string
	Taints              []string
}

func marksOnNodes(t *testing.T, l *lab.Lab) map[string]nodeMarks {
	t.Helper()
	marks := map[string]nodeMarks{}
	l.Await("the Node list", func() error {
		// A clean-up calls this too, when the test's context has ended.
		nodes, err := l.API.CoreV1().Nodes().List(context.WithoutCancel(t.Context()), metav1.ListOptions{})
		if err != nil {
			return err
		}
		for _, node := range nodes.Items {
			m := nodeMarks{Cordoned: node.Spec.Unschedulable, Labels: node.Labels, Annotations: node.Annotations}
			for _, taint := range node.Spec.Taints {
				// Kubernetes sets these by itself, and a moment late.
				if !strings.HasPrefix(taint.Key, "node.kubernetes.io/") {
					m.Taints = append(m.Taints, taint.ToString())
				}
			}
			marks[node.Name] = m
		}
		return nil
	})
	return marks
}

// butForHistory passes over what orchd may record on an updated Node, but not over its hold on one.
var butForHistory = cmpopts.IgnoreMapEntries(func(name, _ string) bool {
	return strings.HasPrefix(name, "orchd.io/") && name != "orchd.io/hold"
})

func wantMarks(t *testing.T, l *lab.Lab, want map[string]nodeMarks, options ...cmp.Option) {
	t.Helper()
	if diff := cmp.Diff(want, marksOnNodes(t, l), options...); diff != "" {
		t.Errorf("the Nodes changed (-before +after):\n%s", diff)
	}
}

func wantReboots(t *testing.T, watcher *lab.Watcher, want ...string) {
	t.Helper()
	if got := watcher.Reboots(); !slices.Equal(slices.Sorted(slices.Values(got)), want) {
		t.Fatalf("these hosts rebooted: %v; want each of %v once", got, want)
	}
}

func snapshotModes(t *testing.T, l *lab.Lab) (modes []fs.FileMode) {
	t.Helper()
	err := filepath.Walk(l.StateDir, func(path string, info fs.FileInfo, err error) error {
		if err == nil && filepath.Ext(path) == ".db" && info.Size() > 0 {
			modes = append(modes, info.Mode())
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return modes
}

func TestUpdateRebootsEachNodeOnce(t *testing.T) {
	l := lab.Open(t)
	l.RequireReboot(lab.Nodes...)
	before, leader, watcher := marksOnNodes(t, l), l.EtcdLeader(), l.Watch()

	l.Orchd(0, "run", update)
	wantReboots(t, watcher, lab.Nodes...)
	order := watcher.Reboots()
	if !slices.Equal(slices.Sorted(slices.Values(order[:3])), lab.ControlPlanes) || order[2] != leader {
		t.Errorf("the order was %v; want the control planes first, and the leader %s last of them", order, leader)
	}
	wantMarks(t, l, before, butForHistory)

	updated := marksOnNodes(t, l)
	l.Orchd(0, "run", update)
	wantReboots(t, watcher, lab.Nodes...)
	wantMarks(t, l, updated)
	if modes := snapshotModes(t, l); !slices.Equal(modes, []fs.FileMode{0o600}) {
		t.Errorf("the snapshots have the modes %v; want one snapshot, with 0600", modes)
	}
}

func TestUpdateRefusesWithAControlPlaneCutOff(t *testing.T) {
	l := lab.Open(t)
	l.RequireReboot(lab.Nodes...)
	before := marksOnNodes(t, l)
	l.Cut("cp3")
	watcher := l.Watch()

	result := l.Orchd(3, "run", update)
	if !strings.Contains(result.Stdout+result.Stderr, "cp3") {
		t.Error("the refusal does not name cp3")
	}
	wantReboots(t, watcher)
	wantMarks(t, l, before)
}

func TestUpdateLeavesOutAWorkerThatIsDown(t *testing.T) {
	l := openLong(t)
	// A replica lost with the worker would use up the budget that the other drains need.
	l.Kubectl("drain", "worker3", "--ignore-daemonsets")
	l.Kubectl("wait", "pdb/web", "--for=jsonpath={.status.disruptionsAllowed}=1")
	l.RequireReboot("worker1", "worker2", "worker3")
	l.Crash("worker3")
	l.Await("worker3 to be missed", func() error {
		if l.Kubectl("get", "node", "worker3", "-o", `jsonpath={.status.conditions[?(@.type=="Ready")].status}`) == "True" {
			return errors.New("its Node is still Ready")
		}
		return nil
	})
	l.Kubectl("uncordon", "worker3")
	before, watcher := marksOnNodes(t, l), l.Watch()

	result := l.Orchd(5, "run", update)
	if !strings.Contains(result.Stdout, "worker3") {
		t.Error("the result does not name worker3")
	}
	wantReboots(t, watcher, "worker1", "worker2")
	wantMarks(t, l, before, butForHistory)
}

func TestUpdateKeepsTheOperatorsCordon(t *testing.T) {
	l := openLong(t)
	l.Kubectl("cordon", "worker2")
	l.Undo(func() { l.Kubectl("uncordon", "worker2") })
	l.RequireReboot("worker2")
	before, watcher := marksOnNodes(t, l), l.Watch()

	l.Orchd(0, "run", update)
	wantReboots(t, watcher, "worker2")
	wantMarks(t, l, before, butForHistory)
}

func TestUpdateOutlivesTheAPIServerThatTheKubeconfigNames(t *testing.T) {
	l := openLong(t)
	l.RequireReboot("cp1", "worker1")
	before, watcher := marksOnNodes(t, l), l.Watch()

	l.Orchd(0, "run", update, "--kubeconfig", l.KubeconfigFor("cp1"))
	wantReboots(t, watcher, "cp1", "worker1")
	wantMarks(t, l, before, butForHistory)
}
