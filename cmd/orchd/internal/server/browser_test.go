//go:build e2e

package server

import (
	"strings"
	"testing"

	"orchd/cmd/orchd/internal/server/queue"
)

const holdingHook = `hooks: {pre-reboot: [cmd.local: "touch DIR/reached; while [ -e DIR/hold ]; do sleep 0.05; done"]}`

func TestInABrowserAnUpdateIsPlannedFollowedPausedAndResumed(t *testing.T) {
	options := cluster(4)
	options.ControlPlanes, options.UpToDate = 3, []string{"cp2", "cp3"}
	r := prepare(t, options, holdingHook)
	r.editConfig("127.0.0.1:0", freeAddress(t))
	r.start()
	browser := r.browser()
	p := r.tab(browser, nobody).visit("/runs").shows("Log in").screen("login")
	p.fill("token", "wrong").press("Log in").shows("not that of any user")
	p.visit("/runs").fill("token", tokenOf(asker)).press("Log in").shows("No runs yet").screen("history-empty")

	p.press("Cluster").shows("An update is required on 5 nodes", "3 of 3 healthy", "worker4").screen("cluster")
	p.fill("q", "WORKER2").lacks("worker4").shows("worker2")
	p.fill("q", "nothing").shows("No node matches")
	p.press("New run").shows("Reboot the nodes that need it").screen("choice")
	p.press("update").fill("p.batch", "many").press("Show the plan").shows(`"many"`).screen("form")
	p.fill("p.batch", "2").press("Show the plan").shows("Expected time", "batch=2").screen("plan")
	p.press("Change the parameters").until("the value", `() => document.getElementsByName("p.batch")[0]?.value === "2"`)
	r.write("hold", "")
	p.press("Show the plan").press("Run update").shows("0 of 5 hosts done", "pre-reboot", "Timeline")

	wall := r.tab(browser, watcher).visit(strings.TrimPrefix(p.MustInfo().URL, r.server.URL())).shows("pre-reboot").lacks("Pause")
	p.MustActivate()
	p.press("Pause").shows("Pausing (asked by operator-a)")
	r.remove("hold")
	p.shows("1 of 5 hosts done", "until an operator resumes").screen("run-paused")

	// The page says that it is out of date while the server is away, and catches up by itself.
	wall.MustActivate()
	wall.shows("1 of 5 hosts done").MustEval(`() => { window.neverLoadedAgain = true }`)
	r.stop()
	wall.shows("The server does not answer").screen("run-offline")
	r.start()
	r.holdAt(func() queue.Detail { p.MustActivate(); p.press("Resume"); return r.request("1") })
	p.shows("pre-reboot").screen("run-live")
	r.remove("hold")
	wall.MustActivate()
	wall.shows("5 of 5 hosts done").lacks("does not answer").until("the same page", `() => window.neverLoadedAgain`)
	r.finishes("1", "ok")
	wall.visit("/new").shows("needs an operator").screen("forbidden")

	p.MustActivate()
	p.shows("Roll back").screen("run-done")
	p.press("worker1").shows("host.reboot").screen("host")
	p.press("The node's page").shows("ready", "batch=2").screen("node")
	p.press("History").until("the history", `() => location.pathname === "/runs"`).shows("operator-a").screen("history")
	p.press("Cluster").shows("No update is required")
	r.wantReboots(5)
}

func (r *rig) wantReboots(n int) {
	r.t.Helper()
	if report := r.Report(); len(report.Reboots) != n || len(report.Cordoned) > 0 {
		r.t.Errorf("these rebooted: %q, and these are cordoned: %q", report.Reboots, report.Cordoned)
	}
}

func TestInABrowserARemovalIsConfirmedAndApproved(t *testing.T) {
	options := cluster(3)
	options.Faults = []string{"certificate-expiring"}
	r := newRig(t, options, "  approval: {required: [removal]}\n")
	browser := r.browser()
	p := r.tab(browser, asker).shows("1 problem", "renew-certs").screen("cluster-problem")
	p.press("Mend").shows("Renew the control planes").press("Cluster")
	p.press("worker2").press("Start maintenance").fill("p.reason", "new <disks>").press("Show the plan").press("Run maintenance-start").shows("1 of 1 host done")
	r.finishes("1", "ok")
	p.visit("/nodes/worker2").shows("new <disks>", asker).press("End maintenance").press("Show the plan").press("Run maintenance-end").shows("Timeline")
	r.finishes("2", "ok")

	p.visit("/nodes/worker3").press("Remove…").shows("Take a host out").screen("form-removal").press("Show the plan").shows("This destroys data on worker3").screen("plan-removal")
	p.fill("confirmation", "worker2").press("Ask for approval").shows("type worker3 to confirm")
	p.fill("confirmation", "worker3").press("Ask for approval").shows("Another operator must approve").lacks("Approve this plan")

	p = r.tab(browser, approver).press("Approvals").shows("target=worker3").screen("approvals")
	p.press("3").shows("by operator-a").screen("request").press("Approve this plan").shows("Timeline", "approved by operator-b")
	r.finishes("3", "ok")
	p.press("Audit").shows("approve", "type worker3 to confirm").screen("audit")
	p.press("Cluster").shows("worker2").lacks("worker3")

	p.press("Backups").shows("There is no backup").press("Take one now").press("Show the plan").press("Run backup").shows("Timeline")
	r.finishes("4", "ok")
	p.press("Backups").shows("Restore").screen("backups").press("Verify").shows("Show the plan").screen("form-backup")
	p.until("the chosen backup", `() => document.getElementsByName("p.backup")[0].value.startsWith("backup-")`)

	if testing.Short() {
		return // The rest waits for timeouts.
	}
	r.must(r.Inject("api-down=cp1"))
	r.do(watcher, "GET /api/v1/status", "").is(200, `"kind": "api"`, `"remedy": "orchd rescue"`)
	p.press("Cluster").shows("API does not answer").screen("cluster-down").press("Plan a rescue").press("Show the plan").shows("What is wrong").screen("plan-rescue")
}

func TestInABrowserAFailedRunIsRolledBackOrAborted(t *testing.T) {
	const markup = `<img src=x onerror=alert(1)>`
	r := prepare(t, cluster(2), `  schedules: [{name: nightly, cron: "0 2 29 2 *", zone: Europe/Berlin, run: update}, {cron: "@every 1s", run: restart, params: {unit: absent}}]`)
	r.write("guarded.yaml", `
description: Change the greeting
extends: roll
blocks:
  change:
    - file.managed: {path: /etc/motd, content: "welcome\n"}
    - cmd.run: "echo '`+markup+`'; exit 1"
`)
	r.start()
	p := r.tab(r.browser(), asker).visit("/new/guarded").press("Only some hosts").fill("limit", "worker1").press("Show the plan").shows("/etc/motd", "+welcome").screen("plan-files")
	p.press("Run guarded").shows("failed on worker1", markup, "Mend the cause").screen("run-failed")
	p.until("output as text", `() => !document.querySelector("main img")`)
	p.press("Roll back").press("Show the plan").press("Run rollback").shows("1 of 1 host done", "Timeline")
	r.await("the rollback's end", func() bool { return r.server.queue.List(queue.Filter{}, 1)[0].Result == "ok" })
	r.must(r.Shell("worker1", "! grep welcome /etc/motd"))

	r.write("fail", "")
	failed := r.finishes(r.ask("note", "").ID, "failed")
	p.visit("/runs/" + failed.Run).press("Abort…").shows("closes the run for good").screen("run-abort").press("Abort the run").shows("aborted")
	r.wantReboots(0)

	p.press("Schedules").shows("nightly", "stopped").screen("schedules").press("request 1").shows("What blocks it").screen("request-refused")
	p.press("Schedules").press("Let it go on")
	r.await("the schedule's next request", func() bool { return r.server.queue.Schedules()[1].Last.ID != "1" })
}

func TestInABrowserFiveThousandNodesAreSearched(t *testing.T) {
	r := newRig(t, plainHosts(1), "")
	r.showNodes(5000)
	p := r.tab(r.browser(), watcher).shows("1 to 100 of 5,000 nodes").screen("cluster-large")
	p.press("Next").shows("101 to 200", "node-0100").lacks("node-0099")
	p.fill("q", "node-49").shows("node-4900", "node-4999").lacks("Next")
	p.fill("q", "node-49 v1.33").shows("node-4900").lacks("node-4901")
}
