package server

import (
	"encoding/json"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/santhosh-tekuri/jsonschema/v6"

	"orchd/cmd/orchd/internal/server/queue"
)

// What each role may do is written out here, so that a slip in the table of routes cannot agree with itself.
var (
	openToAll        = []string{"GET /healthz", "GET /static/{id}", "GET /login", "POST /login", "GET /login/provider", "GET /login/callback"}
	pagesOfOperators = []string{"GET /new", "GET /new/{id}"}
)

func TestEveryRouteWithNoLoginAndWithEachRole(t *testing.T) {
	r := newRig(t, plainHosts(1), "")
	done := r.finishes(r.ask("note", "").ID, "ok")
	ids := map[string]string{"requests": done.ID, "runs": done.Run, "nodes": "worker1", "new": "note", "static": "page.css", "schedules": "none"}
	for _, route := range routes {
		name := route.method + " " + route.path
		section := strings.Split(strings.TrimPrefix(route.path, apiPrefix), "/")[1]
		what := strings.NewReplacer("{id}", ids[section], "{$}", "").Replace(name)
		for _, user := range []string{nobody, watcher, asker} {
			got := r.do(user, what, "")
			switch changes := route.method == "POST" && name != "POST /logout"; {
			case name == "POST /login":
				got.is(401, "not that of any user")
			case slices.Contains(openToAll, name) && strings.HasPrefix(name, "GET /login/"):
				got.is(404, "no login provider")
			case slices.Contains(openToAll, name):
				got.is(200)
			case user == nobody:
				got.is(401).lacks("hello").lacks(asker)
			case user == watcher && (changes || slices.Contains(pagesOfOperators, name)):
				got.is(403, "needs an operator")
			case route.method == "GET":
				got.is(200)
			case got.status == 401 || got.status >= 500 || strings.Contains(got.body, "needs an operator"):
				t.Errorf("%s as %s: %d %s", what, user, got.status, got.body)
			}
			if got.status >= 400 && strings.HasPrefix(route.path, apiPrefix) && got.header.Get("Content-Type") != "application/problem+json" {
				t.Errorf("%s: the error is %s", what, got.header.Get("Content-Type"))
			}
			if policy := got.header.Get("Content-Security-Policy"); !strings.HasPrefix(policy, "default-src 'none'") || strings.Contains(policy, "unsafe") {
				t.Errorf("%s has the policy %q", what, policy)
			}
		}
	}
	r.do(nobody, "GET /api/v1/nothing", "").is(401)
	r.do(watcher, "GET /api/v1/nothing", "").is(404)
	r.do(asker, "DELETE /api/v1/requests/1", "").is(405)
	r.do(watcher, "GET /api/v1/runs/"+url.PathEscape("../runs/"+done.Run), "").is(404)
	r.wantLogged("worker1 hello")
	if story := r.audited(""); !slices.Contains(story, watcher+" deny") || !slices.Contains(story, " deny") {
		t.Errorf("the audit log lacks the refusals: %q", story)
	}
}

func TestTheDescriptionFitsTheRoutesAndTheirAnswers(t *testing.T) {
	r := newRig(t, cluster(1), `
  approval: {required: [guarded]}
  schedules: [{cron: "0 2 29 2 *", run: backup}]
`)
	text := r.do(watcher, "GET /api/v1/openapi.json", "").is(200)
	var described, served []string
	for path, methods := range parse[struct {
		Paths map[string]map[string]json.RawMessage
	}](text).Paths {
		for method := range methods {
			if method != "parameters" {
				described = append(described, strings.ToUpper(method)+" "+path)
			}
		}
	}
	for _, route := range routes {
		if path, isAPI := strings.CutPrefix(route.path, apiPrefix); isAPI {
			served = append(served, route.method+" "+path)
		}
	}
	if diff := cmp.Diff(slices.Sorted(slices.Values(served)), slices.Sorted(slices.Values(described))); diff != "" {
		t.Fatalf("-served +described:\n%s", diff)
	}

	load := func(text string) any {
		value, err := jsonschema.UnmarshalJSON(strings.NewReader(text))
		r.must(err)
		return value
	}
	compiler := jsonschema.NewCompiler()
	r.must(compiler.AddResource("api.json", load(text.body)))
	fits := func(got answer, pointer string) {
		t.Helper()
		schema, err := compiler.Compile("api.json#" + pointer)
		r.must(err)
		if err := schema.Validate(load(got.body)); err != nil {
			t.Errorf("%s: %v", got.what, err)
		}
	}
	done := r.finishes(r.ask("backup", "").ID, "ok")
	waiting := r.reaches(r.ask("guarded", "").ID, queue.AwaitingApproval)
	order := `{"orchestration": "note"}`
	for _, c := range [][3]string{
		{"GET /status"}, {"GET /orchestrations"}, {"GET /requests"}, {"GET /runs"}, {"GET /schedules"}, {"GET /backups"}, {"GET /audit"},
		{"GET /requests/{id}", done.ID}, {"GET /runs/{id}", done.Run}, {"POST /plans", "", order}, {"POST /requests/{id}/cancel", waiting.ID},
	} {
		method, path, _ := strings.Cut(c[0], " ")
		got := r.do(asker, method+" "+apiPrefix+strings.Replace(path, "{id}", c[1], 1), c[2]).is(200)
		fits(got, "/paths/"+url.PathEscape(strings.ReplaceAll(path, "/", "~1"))+"/"+strings.ToLower(method)+"/responses/200/content/application~1json/schema")
	}
	fits(r.do(nobody, "GET /api/v1/runs", ""), "/components/schemas/Problem")
	r.do(watcher, "GET /metrics", "").is(200, `orchd_serve_requests{state="cancelled"} 1`, `orchd_serve_schedule_stopped{schedule="backup"} 0`)
}
