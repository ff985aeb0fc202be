package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"sync/atomic"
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

func TestAReplyThatOrchdRejectsIsNeverCached(t *testing.T) {
	const good = `{"word": "good", "windows": [{"days": "sat", "from": "22:00", "to": "04:00", "zone": "UTC"}]}`
	var reply atomic.Value
	api := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, reply.Load()) }))
	defer api.Close()
	a := newAdmin(t)
	config := "--config=" + a.write("orchd.yaml", "kubernetes: false\nstate_dir: state\npillar: {api: {url: "+api.URL+", required: [word]}}")
	own := a.write("own.yaml", `states: {s: {cmd.local: {argv: [echo, "${{ pillar.word + string(size(pillar.windows)) }}"]}}}`)
	wantGoodCache := func() {
		t.Helper()
		reply.Store("down")
		a.orchd(0, "pillar", "get", "word", config).says("good")
	}
	reply.Store(good)
	a.orchd(0, "plan", own, config)

	for _, bad := range []string{
		`{"error": "token expired"}`, `{"other": 1}`, `{"word": "bad", "spec": []}`, `{"word": "bad", "groups": 7}`, `{"word": "bad", "window": {}}`,
		`{"word": "bad", "windows": [{"days": "caturday"}]}`, `{"word": "bad", "gates": [{"nothing": 1}]}`,
	} {
		reply.Store(bad)
		a.orchd(0, "pillar", "get", config).says("cache")
		wantGoodCache()
	}
	reply.Store(`{"word": "bad"}`)
	a.orchd(2, "plan", own, config)
	wantGoodCache()
}
