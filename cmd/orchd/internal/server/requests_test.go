package server

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"orchd/cmd/orchd/internal/runner"
	"orchd/cmd/orchd/internal/server/queue"
	"orchd/cmd/orchd/internal/view"
	"orchd/engine/journal"
)

func (r *rig) held(params string) queue.Detail {
	r.t.Helper()
	return r.holdAt(func() queue.Detail { return r.ask("note", params) })
}

func (r *rig) onRequest(user, verb string, request queue.Detail) answer {
	r.t.Helper()
	return r.do(user, "POST /api/v1/requests/"+request.ID+"/"+verb, "")
}

func (r *rig) onRun(verb, run string) answer {
	r.t.Helper()
	return r.do(approver, "POST /api/v1/runs/"+run+"/"+verb, "")
}

func TestAnApprovalIsAnotherOperatorsAndHoldsForOnePlan(t *testing.T) {
	r := newRig(t, plainHosts(2), "  approval: {required: [guarded]}\n")
	request := r.ask("guarded", "")
	if request.State != queue.AwaitingApproval || request.Plan == nil || request.Run != "" {
		t.Fatalf("got %+v", request)
	}
	r.onRequest(asker, "approve", request).is(403, "your own")
	r.do(approver, "POST /api/v1/requests/"+request.ID+"/approve", `{"plan_hash": "another"}`).is(409, "has changed")

	r.write("guarded.yaml", strings.Replace(strings.Replace(note, `"*"`, "worker2", 1), "name: pass", "name: linger", 1))
	r.onRequest(approver, "approve", request).is(200)
	again := r.reaches(request.ID, queue.AwaitingApproval)
	want := []string{"the steps of state note: now also linger", "the hosts of state note: no longer worker1"}
	if len(again.Difference) < 2 || !slices.Equal(again.Difference[:2], want) || again.ApprovedBy != "" || again.PlanHash == request.PlanHash {
		t.Errorf("after the change: %+v", again.Request)
	}
	r.do(watcher, "GET /requests/"+request.ID, "").is(200, want...)
	r.wantLogged()

	r.onRequest(approver, "approve", request).is(200)
	r.finishes(request.ID, "ok")
	r.wantLogged("worker2 hello")
	r.onRequest(approver, "approve", request).is(409)
	story := []string{asker + " request", approver + " approve", "(server) replan", approver + " approve", "(server) start", "(server) finish"}
	if got := r.audited(request.ID); !slices.Equal(got, story) {
		t.Errorf("the audit log has %q, want %q", got, story)
	}
}

func TestAnApprovalExpiresAndSoDoesTheWaitForOne(t *testing.T) {
	r := newRig(t, plainHosts(1), "  approval: {required: [guarded], expires: 2s}\n")
	first := r.held(`"text": "first"`)
	var request queue.Detail
	r.await("an approval in time", func() bool {
		request = r.ask("guarded", "")
		return r.onRequest(approver, "approve", request).status == 200
	})
	r.reaches(request.ID, queue.Cancelled)
	story := []string{asker + " request", approver + " approve", "(server) expire", "(server) expire"}
	if got := r.audited(request.ID); !slices.Equal(got, story) {
		t.Errorf("the audit log has %q, want %q", got, story)
	}
	r.onRequest(approver, "approve", request).is(409)
	r.remove("hold")
	r.finishes(first.ID, "ok")
	r.wantLogged("worker1 first")
}

func TestRequestsTakeTurnsAndAnEmergencyGoesFirst(t *testing.T) {
	r := newRig(t, plainHosts(1), "")
	r.write("guarded.yaml", "emergency: true"+note)
	r.held(`"text": "first"`)
	r.ask("note", `"text": "second"`)
	dropped, last := r.ask("note", `"text": "dropped"`), r.ask("note", `"text": "third"`)
	r.ask("guarded", `"text": "urgent"`)
	r.onRequest(approver, "cancel", dropped).is(200, `"cancelled"`)
	r.onRequest(approver, "cancel", dropped).is(409)
	r.remove("hold")
	r.finishes(last.ID, "ok")
	r.wantLogged("worker1 first", "worker1 urgent", "worker1 second", "worker1 third")
}

func TestAForcedRemovalDoesNotWaitBehindAClosedWindow(t *testing.T) {
	options := cluster(3)
	options.Faults = []string{"down=worker3"}
	opens := time.Now().UTC().Add(3 * time.Hour)
	r := newRig(t, options, fmt.Sprintf("pillar: {values: {windows: [{from: %q, to: %q}]}}", opens.Format("15:04"), opens.Add(time.Hour).Format("15:04")))
	update := r.ask("update", `"wait": true, "max_down": 1`)
	r.await("the wait", func() bool { return strings.Contains(r.request(update.ID).Note, "no host may start before") })
	r.finishes(r.ask("force-removal", `"target": "worker3"`).ID, "ok")

	r.stop()
	r.start()
	r.onRequest(asker, "cancel", r.reaches(update.ID, queue.Queued)).is(200)
	if reboots := r.Report().Reboots; len(reboots) > 0 {
		t.Errorf("these rebooted outside the window: %q", reboots)
	}
}

func TestARequestIsRefusedWithItsPlan(t *testing.T) {
	options := cluster(2)
	options.Faults = []string{"bare-pod"}
	r := newRig(t, options, "")
	if request := r.ask("update", ""); request.State != queue.Refused || len(request.Plan.Refusals) == 0 || request.Note == "" {
		t.Errorf("got %+v", request.Request)
	}
	r.do(watcher, "GET /api/v1/runs", "").is(200, "[]")
	if got, want := r.audited("1"), []string{asker + " request", "(server) refuse"}; !slices.Equal(got, want) {
		t.Errorf("the audit log has %q, want %q", got, want)
	}
}

func TestARepeatedKeyGivesTheSameRequest(t *testing.T) {
	r := newRig(t, plainHosts(1), "")
	const order = `{"orchestration": "note"}`
	var posts sync.WaitGroup
	for range 4 {
		posts.Go(func() {
			if got := r.do(asker, "POST /api/v1/requests", order, "Idempotency-Key", "k"); !strings.Contains(got.body, `"id": "1"`) {
				t.Errorf("%d %s", got.status, got.body)
			}
		})
	}
	posts.Wait()
	r.finishes("1", "ok")
	r.stop()
	r.start()
	r.do(asker, "POST /api/v1/requests", order, "Idempotency-Key", "k").is(201, `"id": "1"`, `"finished"`)
	r.do(asker, "POST /api/v1/requests", `{"orchestration": "guarded"}`, "Idempotency-Key", "k").is(409)
	r.wantLogged("worker1 hello")
	r.do(approver, "POST /api/v1/requests", order, "Idempotency-Key", "k").is(201, `"id": "2"`)
}

func TestPauseResumeAndAbort(t *testing.T) {
	r := newRig(t, plainHosts(3), "")
	request := r.held("")
	behind := r.ask("note", `"text": "behind"`)
	r.onRun("resume", request.Run).is(409, "is running")
	r.onRequest(asker, "cancel", request).is(409, "pause or abort")
	r.onRun("pause", request.Run).is(204)
	r.remove("hold")
	r.reaches(request.ID, queue.Paused)

	// A pause outlasts the server, and keeps the next request waiting.
	r.stop()
	r.start()
	r.await("the note", func() bool { return strings.Contains(r.request(behind.ID).Note, "was paused") })
	r.wantLogged("worker1 hello")

	r.holdAt(func() queue.Detail { return parse[queue.Detail](r.onRun("resume", request.Run).is(202)) })
	r.onRun("abort", request.Run).is(202)
	r.await("the interrupt", func() bool {
		return strings.Contains(string(r.server.runs.Feed(r.storedRun(request.Run)).After(0).Text), string(journal.RunInterrupting))
	})
	r.remove("hold")
	r.finishes(request.ID, "aborted")
	r.finishes(behind.ID, "ok")
	if logged := r.logged(); slices.Contains(logged, "worker3 hello") || !slices.Contains(logged, "worker3 behind") {
		t.Errorf("the hosts logged %q", logged)
	}
	r.onRun("abort", request.Run).is(409, "has ended")
	r.onRun("pause", request.Run).is(409, "not running")
}

// terminal stands for the command line.
type terminal struct{}

func (terminal) Attended() bool                                 { return false }
func (terminal) Approve(context.Context, *runner.Proposal) bool { return false }
func (t terminal) Follow(view.LiveRun) runner.Display           { return t }
func (terminal) Summarize(runner.Summary)                       {}
func (terminal) Record(journal.Record)                          {}
func (terminal) Tick(time.Time)                                 {}
func (terminal) Close()                                         {}

func TestEachFrontEndTakesUpTheOthersRun(t *testing.T) {
	r := newRig(t, plainHosts(1), "")
	r.write("fail", "")
	theirs, err := r.runner().Run(t.Context(), runner.Request{Orchestration: r.dir + "/note.yaml"}, terminal{})
	r.must(err)
	r.do(watcher, "GET /api/v1/runs", "").is(200, theirs.Run, `"failed"`)
	r.do(watcher, "GET /nodes/worker1", "").is(200, theirs.Run, "pill failed")
	r.remove("fail")
	r.finishes(parse[queue.Detail](r.onRun("resume", theirs.Run).is(202)).ID, "ok")
	r.do(watcher, "GET /nodes/worker1", "").is(200, theirs.Run, "pill changed")

	r.write("fail", "")
	ours := r.finishes(r.ask("note", "").ID, "failed")
	r.remove("fail")
	_, err = r.runner().Resume(t.Context(), runner.ResumeRequest{}, terminal{})
	r.must(err)
	r.await("the new result", func() bool { return r.request(ours.ID).Result == journal.OK })

	rows, err := r.runner().Runs(t.Context(), -1)
	r.must(err)
	r.do(watcher, "GET /api/v1/runs", "").is(200, string(toJSON(rows)))
	detail, err := r.runner().Show(t.Context(), ours.Run)
	r.must(err)
	r.do(watcher, "GET /api/v1/runs/"+ours.Run, "").is(200, string(toJSON(detail)))
}

func TestSchedulesDoNotOverlapAndStopAfterAFailure(t *testing.T) {
	r := prepare(t, plainHosts(1), `  schedules: [{name: often, cron: "@every 1s", run: note, params: {text: scheduled}}]`)
	r.write("hold", "")
	r.write("fail", "")
	r.start()
	skips := func() int { return strings.Count(strings.Join(r.audited(""), "\n"), " skip") }
	twoMoreSkips := func() {
		before := skips()
		r.await("two skipped times", func() bool { return skips() >= before+2 })
		r.do(watcher, "GET /api/v1/requests/2", "").is(404)
	}
	r.await("a request", func() bool { return r.do(watcher, "GET /api/v1/requests/1", "").status == 200 })
	twoMoreSkips()
	r.remove("hold")
	r.finishes("1", "failed")
	r.remove("fail")
	r.stop()
	r.start()
	twoMoreSkips()
	r.do(watcher, "GET /metrics", "").is(200, `orchd_serve_schedule_stopped{schedule="often"} 1`)
	r.do(asker, "POST /api/v1/schedules/often/continue", "").is(204)
	r.await("the next run", func() bool { return slices.Contains(r.logged(), "worker1 scheduled") })
}

func TestWithTheAPIDownThereAreLoginsADiagnosisAndBackups(t *testing.T) {
	if testing.Short() {
		t.Skip("it waits for timeouts")
	}
	r := newRig(t, cluster(1), "")
	r.finishes(r.ask("backup", "").ID, "ok")
	r.must(r.Inject("api-down=cp1"))
	r.stop()
	r.start()
	r.do(nobody, "GET /runs", "", "Cookie", r.session(asker)).is(200, "backup")
	r.await("the diagnosis", func() bool { return !strings.Contains(r.do(asker, "GET /", "").body, "Looking at the cluster") })
	r.do(asker, "GET /", "").is(200, "API does not answer", "/new/rescue").lacks("No problems")
	if plan := parse[view.Outline](r.do(asker, "POST /api/v1/plans", `{"orchestration": "rescue"}`).is(200)); plan.Rescue == nil || plan.Rescue.Works {
		t.Errorf("the plan of a rescue is %+v", plan)
	}
	name := parse[[]backup](r.do(watcher, "GET /api/v1/backups", "").is(200))[0].Name
	drill := r.reaches(r.ask("verify-backup", fmt.Sprintf(`"backup": %q`, name)).ID, queue.Finished)
	r.do(watcher, "GET /api/v1/runs/"+drill.Run, "").is(200, name)
}
