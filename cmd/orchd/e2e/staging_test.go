//go:build e2e

package e2e

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"orchd/cmd/internal/lab"
	"orchd/cmd/internal/lab/mirror"
)

func TestStagingKeepsToOneSetOfVersionsAndAFailedMirrorCostsNoCordon(t *testing.T) {
	l := openLong(t)
	l.Spoil()
	workers := []string{"worker1", "worker2", "worker3"}
	repository := mirror.Mirror(t.TempDir())
	publish := func(name, version string) {
		if err := repository.Publish(name, version, 1<<10); err != nil {
			t.Fatal(err)
		}
	}
	var broken, watching atomic.Bool
	files := repository.Handler(1 << 30)
	l.ServeAt(mirror.Address, func(w http.ResponseWriter, r *http.Request) {
		if watching.Load() {
			wantInService(t, l, workers, r)
		}
		if broken.Load() && strings.HasSuffix(r.URL.Path, ".deb") {
			http.Error(w, "out of order", http.StatusNotFound)
			return
		}
		files.ServeHTTP(w, r)
	})
	publish("payload", "1")
	publish("other", "1")
	for _, worker := range workers {
		l.On(worker, "sh", "-ec", mirror.AddSource+"; apt-get -qq -y install payload other; apt-get clean")
	}
	wantVersions := func(want string) {
		t.Helper()
		for _, worker := range workers {
			if got := l.On(worker, "dpkg-query", "-W", "-f", "${Package}=${Version} ", "other", "payload"); strings.TrimSpace(got) != want {
				t.Errorf("%s has %s, want %s", worker, got, want)
			}
		}
	}
	publish("payload", "2")
	watcher := l.Watch()
	watching.Store(true)

	broken.Store(true)
	wantSaid(t, l.Orchd(1, "run", "update", "packages=true", "pause_after=canary", "--limit", "worker*"), "download the packages", "404")
	if cordoned := watcher.Cordoned(); len(cordoned) > 0 {
		t.Errorf("%v were cordoned", cordoned)
	}
	wantVersions("other=1 payload=1")

	broken.Store(false)
	l.Orchd(6, "resume")
	publish("payload", "3")
	publish("other", "2")
	for _, worker := range workers {
		l.On(worker, "sh", "-ec", "apt-get -qq update; apt-get clean") // as a nightly job does
	}
	l.Orchd(0, "resume")
	wantVersions("other=1 payload=2")
	wantReboots(t, watcher, workers...)

	// The old version was fetched beforehand too.
	watching.Store(false)
	if err := os.Remove(filepath.Join(string(repository), "payload_1_all.deb")); err != nil {
		t.Fatal(err)
	}
	watcher.ExpectRollback(workers...)
	l.Orchd(0, "rollback", "--yes")
	wantVersions("other=1 payload=1")
}

// wantInService fails the test if a request comes from a worker that is cordoned.
func wantInService(t *testing.T, l *lab.Lab, workers []string, r *http.Request) {
	for _, worker := range workers {
		if !strings.HasPrefix(r.RemoteAddr, lab.Address(worker)+":") {
			continue
		}
		if node, err := l.API.CoreV1().Nodes().Get(t.Context(), worker, metav1.GetOptions{}); err != nil || node.Spec.Unschedulable {
			t.Errorf("%s asked for %s while it was cordoned (%v)", worker, r.URL.Path, err)
		}
	}
}
