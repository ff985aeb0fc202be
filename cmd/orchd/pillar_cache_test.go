package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"testing"
)

func TestUpdateRunsOnTheCacheWithTheConfigAPIDown(t *testing.T) {
	const secret = "correct-horse-battery"
	api := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `{"db": {"password": %q}}`, secret)
	}))
	defer api.Close()
	a := newCluster(t, workersOnly, withConfig(`
pillar: {api: {url: `+api.URL+`}}
hooks:
  pre-reboot:
    - cmd.run:
        script: |
          printf 'it is %s' "${WORD%-*}"; sleep 0.1; echo "-${WORD##*-}"
          logger "$WORD"
        env: {WORD: "${{ pillar.db.password }}"}`))
	a.orchd(0, "pillar", "get")
	api.Close()

	run := a.orchd(0, "run", "update", "-o", "json").says("it is ***")
	a.wantReboots("worker1", "worker2")
	if story := a.story("log"); !slices.Contains(story, "worker1 "+secret) {
		t.Errorf("the hook did not get the cached value: %q", story)
	}
	for name, stream := range map[string]string{"standard error": run.stderr.String(), "the events": run.stdout.String()} {
		if !strings.Contains(stream, "connection refused") || !strings.Contains(stream, "cache") {
			t.Errorf("no warning with the cause is in %s:\n%s", name, stream)
		}
	}
	run.neverSays("correct-horse")
	a.orchd(0, "show", run.events()[0].Run).neverSays("correct-horse")
	for _, path := range a.filesWith("correct-horse") {
		if info, err := os.Stat(path); err != nil || info.Mode() != 0o600 || !strings.Contains(strings.TrimPrefix(path, a.stateDir()), "pillar") {
			t.Errorf("the secret is in %s", path)
		}
	}
}
