//go:build e2e

package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
)

func TestUpdateWithTheConfigAPIDown(t *testing.T) {
	l := openLong(t)
	api := l.Serve(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, `{"greeting": "from the cache"}`) })
	l.AddToConfig("pillar: {api: {url: " + api.URL + "}}")
	l.AddToConfig(`hooks: {post-reboot: [{cmd.run: {argv: [echo, "${{ pillar.greeting }}"]}}]}`)
	l.Orchd(0, "pillar", "get")
	api.Close()
	l.RequireReboot("worker1")
	watcher := l.Watch()

	result := l.Orchd(0, "run", update, "-o", "json")
	wantReboots(t, watcher, "worker1")
	if !strings.Contains(result.Stdout, `"output":"from the cache`) || !strings.Contains(result.Stderr, "using the cached pillar") {
		t.Error("orchd did not use the cached pillar, or did not say so")
	}
}
