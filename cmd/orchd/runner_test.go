package main

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"orchd/cmd/internal/sandbox"
	"orchd/cmd/orchd/internal/runner"
	"orchd/cmd/orchd/internal/view"
	"orchd/engine/journal"
)

// A frontend shows nothing. It is attended if it has a way to approve.
type frontend struct{ approve func(*runner.Proposal) bool }

func (f frontend) Attended() bool                                     { return f.approve != nil }
func (f frontend) Approve(_ context.Context, p *runner.Proposal) bool { return f.approve(p) }
func (f frontend) Follow(view.LiveRun) runner.Display                 { return f }
func (frontend) Summarize(runner.Summary)                             {}
func (frontend) Record(journal.Record)                                {}
func (frontend) Tick(time.Time)                                       {}
func (frontend) Close()                                               {}

func (a *admin) runner() *runner.Runner { return &runner.Runner{ConfigFile: a.ConfigPath()} }

func wantKind(t *testing.T, err error, kind runner.Kind, text string) {
	t.Helper()
	if failure, ok := errors.AsType[*runner.Error](err); !ok || failure.Kind != kind || !strings.Contains(failure.Message, text) {
		t.Errorf("got %#v, want kind %d with %q", err, kind, text)
	}
}

func TestCallsOnOneRunnerOverlap(t *testing.T) {
	a := newCluster(t, workersOnly, withConfig(gatedPreReboot+"pillar: {values: {password: hunter2-hunter2}}"))
	r, update := a.runner(), runner.Request{Orchestration: "update"}
	hello := runner.Request{Orchestration: a.write("hello.yaml", unlockedHello)}
	var running sync.WaitGroup
	run := func(request runner.Request) {
		if outcome, err := r.Run(t.Context(), request, frontend{}); err != nil || outcome.Result != journal.OK {
			t.Errorf("run %s: %+v, %v", request.Orchestration, outcome, err)
		}
	}
	look := func(calls *sync.WaitGroup) {
		calls.Go(func() { run(hello) })
		calls.Go(func() {
			if proposal, err := r.Plan(t.Context(), update); err != nil || proposal.Hash == "" {
				t.Errorf("plan: %+v, %v", proposal, err)
			}
		})
		calls.Go(func() {
			if status, err := r.Status(t.Context(), runner.StatusRequest{}); err != nil || len(status.Nodes) != 3 {
				t.Errorf("status: %+v, %v", status, err)
			}
		})
	}
	running.Go(func() { run(update) })
	look(&running)
	eventually(func() bool { return t.Failed() || len(a.story(sandbox.EventCordon)) > 0 })

	var meanwhile sync.WaitGroup
	look(&meanwhile)
	look(&meanwhile)
	_, err := r.Run(t.Context(), update, frontend{})
	wantKind(t, err, runner.Busy, "has held the cluster")
	meanwhile.Wait()
	a.open("worker1")
	a.open("worker2")
	running.Wait()
	a.wantReboots("worker1", "worker2")
}

func TestAnApprovalHoldsForOnePlan(t *testing.T) {
	a := newCluster(t, workersOnly)
	r, request := a.runner(), runner.Request{Orchestration: "update"}
	approve := func() {
		proposal, err := r.Plan(t.Context(), request)
		if err != nil {
			t.Fatal(err)
		}
		request.Approved = proposal.Hash
	}
	approve()
	a.orchd(0, "run", "update", "--limit", "worker1")
	_, err := r.Run(t.Context(), request, frontend{})
	wantKind(t, err, runner.Refused, "no longer the one that was approved")
	a.wantReboots("worker1")

	approve()
	if outcome, err := r.Run(t.Context(), request, frontend{}); err != nil || outcome.Result != journal.OK {
		t.Errorf("got %+v, %v", outcome, err)
	}
	a.wantReboots("worker1", "worker2")
}

func TestNothingIsLockedWhileTheQuestionWaits(t *testing.T) {
	a := newCluster(t, workersOnly)
	run := func(approve func(*runner.Proposal) bool) error {
		_, err := a.runner().Run(t.Context(), runner.Request{Orchestration: "update"}, frontend{approve})
		return err
	}
	wantKind(t, run(func(*runner.Proposal) bool { return false }), runner.Invalid, "not confirmed")
	wantKind(t, run(func(*runner.Proposal) bool {
		a.orchd(0, "run", "update", "--limit", "cp1")
		a.orchd(0, "run", "update", "--limit", "worker1", a.elsewhere())
		return true
	}), runner.Refused, "no longer the one that was approved")
	a.wantReboots("worker1")
	if err := run(func(*runner.Proposal) bool { return true }); err != nil {
		t.Error(err)
	}
	a.wantReboots("worker1", "worker2")
}

func TestErrorsLeaveTheRunnerMasked(t *testing.T) {
	a := newCluster(t, plainHosts(1), withConfig("pillar: {values: {password: hunter2-hunter2}}"))
	file := a.write("own.yaml", `states: {s: {target: "*", batch: "${{ pillar.password }}", cmd.run: "true"}}`)
	_, err := a.runner().Plan(t.Context(), runner.Request{Orchestration: file})
	wantKind(t, err, runner.Invalid, "********")
	if whole := fmt.Sprintf("%#v", err); strings.Contains(whole, "hunter2") || !strings.Contains(whole, "own.yaml:1") {
		t.Errorf("got %s", whole)
	}
}
