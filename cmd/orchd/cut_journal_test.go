package main

import (
	"bytes"
	"os"
	"testing"
)

// cutJournal drops the journal from the first record that has all the words.
func (a *admin) cutJournal(words ...string) {
	a.t.Helper()
	content, _ := os.ReadFile(a.journal())
	size := 0
	for line := range bytes.Lines(content) {
		found := true
		for _, word := range words {
			found = found && bytes.Contains(line, []byte(word))
		}
		if found {
			if err := os.Truncate(a.journal(), int64(size+len(line)/2)); err != nil {
				a.t.Fatal(err)
			}
			return
		}
		size += len(line)
	}
	a.t.Fatalf("no record has %q", words)
}

func TestWhatTheNodesRecordOutweighsACutJournal(t *testing.T) {
	a := newCluster(t, workersOnly)
	a.orchd(0, "run", "update")
	whole, _ := os.ReadFile(a.journal())
	for _, size := range []int{len(whole) * 3 / 4, len(whole) / 2, len(whole) / 10} {
		if err := os.WriteFile(a.journal(), whole[:size], 0o600); err != nil {
			t.Fatal(err)
		}
		a.orchd(0, "resume").says("the journal has lost its end")
		a.wantReboots("worker1", "worker2")
		a.wantCordons()
		a.orchd(0, "resume").says("nothing to resume")
	}
}

func TestARebootThatOnlyTheNodeRemembersIsNotRepeated(t *testing.T) {
	a := newCluster(t, size(1, 2), upToDate("cp1", "worker2"), withConfig("hooks: {post-reboot: [{cmd.run: test -e /etc/open}]}"))
	a.orchd(1, "run", "update")
	a.cutJournal(`"kube.drain"`, `"worker1"`)
	a.open("worker1")
	a.orchd(0, "resume")
	a.wantReboots("worker1")
	a.wantCordons()
}
