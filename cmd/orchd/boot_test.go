package main

import (
	"os"
	"testing"

	"orchd/cmd/internal/sandbox"
)

func TestResumeAtBoot(t *testing.T) {
	a := newCluster(t, plainHosts(1))
	a.orchd(0, "resume", "--at-boot").says("no run")
	file := a.write("two.yaml", `states:
  first: {target: worker1, cmd.run: "logger begun; until [ -e /tmp/go ]; do sleep 0.05; done"}
  second: {target: worker1, require: [first], cmd.run: logger ended; false}
`)
	run := a.start("run", file)
	a.awaitEvent(sandbox.EventLog, "worker1 begun")
	run.kill()

	resume := a.start("resume", "--at-boot", "-o", "json").await("run.resumed").signal(os.Interrupt).await("run.interrupting")
	resume.kill()
	a.orchd(4, "resume", "--at-boot").says("asked to stop")

	if err := a.Shell("worker1", "touch /tmp/go"); err != nil {
		t.Fatal(err)
	}
	a.orchd(1, "resume")
	a.orchd(0, "resume", "--at-boot").says("failed, and is left for you")
	if story := a.story(sandbox.EventLog); len(story) != 2 {
		t.Errorf("the scripts ran as %q", story)
	}
}
