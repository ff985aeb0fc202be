package main

import (
	"os"
	"slices"
	"strings"
	"testing"

	"orchd/cmd/internal/sandbox"
)

// watchApt has apt-get log what needs the mirror, and fail to download while there is a file /var/no-mirror.
const watchApt = `cat >/usr/local/bin/apt-get <<'END'
case " $* " in
*" --download-only "*) if [ -e /var/no-mirror ]; then echo "E: Failed to fetch" >&2; exit 100; fi ;;
*" update "* | *" download "*) logger mirror ;;
esac
exec /usr/bin/apt-get "$@"
END
chmod +x /usr/local/bin/apt-get`

func TestAMirrorThatFailsCostsNoCordon(t *testing.T) {
	a := newCluster(t, size(1, 1), faults("pending-packages"))
	a.mustRun("worker1", watchApt+"; touch /var/no-mirror")
	a.orchd(1, "run", "update", "packages=true", "--limit", "worker1").says("download the packages: E: Failed to fetch")
	if got := a.story(sandbox.EventCordon); len(got) > 0 {
		t.Errorf("got %q", got)
	}
	a.mustRun("worker1", "rm /var/no-mirror")
	a.orchd(0, "resume").says("has the packages linux-image-amd64=6.1.112-1, openssl=3.0.15-1", "pkg.upgraded changed")
	story := a.story(sandbox.EventLog, sandbox.EventCordon)
	if story[len(story)-1] != "worker1 cordon" || !slices.Contains(story, "worker1 mirror") {
		t.Errorf("the mirror was needed after the cordon: %q", story)
	}
}

func TestWithoutStagingPackagesAreFetchedOnTheDrainedNode(t *testing.T) {
	a := newCluster(t, size(1, 1), faults("pending-packages"))
	a.mustRun("worker1", watchApt+"; touch /var/no-mirror")
	a.orchd(0, "run", "update", "packages=true", "stage=false", "--limit", "worker1").neverSays("host.downloaded").says("pkg.upgraded changed")
	if story := a.story(sandbox.EventLog, sandbox.EventCordon); story[len(story)-1] != "worker1 mirror" {
		t.Errorf("got %q", story)
	}
}

func TestOnlyTheFirstNodeWaitsForItsFirstProbePod(t *testing.T) {
	a := newCluster(t, size(1, 3), upToDate("cp1"))
	a.orchd(0, "run", "update")
	journal, err := os.ReadFile(a.journal())
	if waits := strings.Count(string(journal), "a probe pod to show what works"); err != nil || waits != 1 {
		t.Errorf("%d nodes waited for one: %v", waits, err)
	}
	a.wantNoProbePod()
}
