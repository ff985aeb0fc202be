//go:build e2e

package e2e

import (
	"errors"
	"os"
	"slices"
	"strings"
	"testing"

	"orchd/cmd/internal/lab"
)

func TestUpdateSurvivesBeingKilledAgainAndAgain(t *testing.T) {
	l := openLong(t)
	l.RequireReboot(lab.Nodes...)
	before, watcher := marksOnNodes(t, l), l.Watch()

	if kills := l.OrchdUnderKills(1, "run", update); kills < 3 {
		t.Errorf("orchd was killed only %d times", kills)
	}
	wantReboots(t, watcher, lab.Nodes...)
	wantMarks(t, l, before, butForHistory)
}

func TestUpdateIsFinishedFromAnotherAdminNode(t *testing.T) {
	l := openLong(t)
	l.RequireReboot("worker1", "worker2")
	before, watcher := marksOnNodes(t, l), l.Watch()

	lost := l.Start("run", update, "--limit", "worker2")
	l.Await("worker2 to reboot", func() error {
		if len(watcher.Reboots()) == 0 {
			return errors.New("it has not")
		}
		return nil
	})
	lost.Signal(os.Kill)
	lost.Wait()
	l.LoseAdminNode()
	if refusal := l.Orchd(4, "run", update); !strings.Contains(refusal.Stderr, "(update)") {
		t.Error("the refusal does not name the holder's orchestration")
	}

	l.Await("the Lease to lapse, and a run to finish", func() error {
		if result := l.Start("run", update).Wait(); result.Exit == 4 {
			return errors.New(result.Stderr)
		} else if result.Exit != 0 {
			t.Fatalf("orchd exited with %d", result.Exit)
		}
		return nil
	})
	if order := watcher.Reboots(); !slices.Equal(order, []string{"worker2", "worker1"}) {
		t.Errorf("these hosts rebooted: %v; want worker2 and then worker1, once each", order)
	}
	wantMarks(t, l, before, butForHistory)
}
