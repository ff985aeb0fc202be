package server

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"orchd/cmd/internal/sandbox"
	"orchd/cmd/orchd/internal/runner"
	"orchd/cmd/orchd/internal/server/audit"
	"orchd/cmd/orchd/internal/server/queue"
)

// giveUp ends a wait that would otherwise hang. No passing test comes near it.
const giveUp = 2 * time.Minute

// The users. Nobody has no token.
const (
	asker    = "operator-a"
	approver = "operator-b"
	watcher  = "viewer-a"
	nobody   = ""
)

func tokenOf(user string) string { return "a-token-that-belongs-to-" + user }

// note logs a text on each host in turn. A host waits while the file hold is there, and fails if fail is.
const note = `
description: Log a text on each host
params:
  text: {type: string, default: hello, description: What to log}
  password: {type: string, default: ""}
states:
  note:
    target: "*"
    batch: 1
    steps:
      - name: pass
        cmd.local: "touch DIR/reached; while [ -e DIR/hold ]; do sleep 0.05; done; test ! -e DIR/fail"
      - cmd.run: {argv: [logger, "${{ params.text }}"]}
      - cmd.run: {argv: [echo, "${{ params.text }}", "${{ params.password }}"]}
`

// A rig is a server in this process, on a sandbox.
type rig struct {
	*sandbox.Sandbox
	t      testing.TB
	dir    string
	server *Server
	stop   func()
}

func plainHosts(n int) sandbox.Options {
	options := sandbox.DefaultOptions()
	options.HostsOnly, options.ControlPlanes, options.Workers = true, 0, n
	return options
}

func cluster(workers int) sandbox.Options {
	options := sandbox.DefaultOptions()
	options.ControlPlanes, options.Workers, options.UpToDate = 1, workers, []string{"cp1"}
	return options
}

// newRig starts a server. config follows the usual keys of serve, so it adds to them as far as it is indented. DIR is the rig's folder.
func newRig(t testing.TB, options sandbox.Options, config string) *rig {
	r := prepare(t, options, config)
	r.start()
	return r
}

func prepare(t testing.TB, options sandbox.Options, config string) *rig {
	if test, ok := t.(*testing.T); ok {
		test.Parallel()
	}
	r := &rig{t: t, dir: t.TempDir()}
	for _, user := range []string{asker, approver, watcher} {
		r.write(user+".token", tokenOf(user)+"\n")
	}
	r.write("note.yaml", note)
	r.write("guarded.yaml", note)
	options.ConfigFile = r.write("extra.yaml", `
serve:
  listen: 127.0.0.1:0
  orchestrations: {note: DIR/note.yaml, guarded: DIR/guarded.yaml}
  users:
    operator-a: {role: operator, token_file: DIR/operator-a.token}
    operator-b: {role: operator, token_file: DIR/operator-b.token}
    viewer-a: {role: viewer, token_file: DIR/viewer-a.token}
`+config)
	var err error
	r.Sandbox, err = sandbox.Start(options)
	r.must(err)
	planted := len(r.Report().Violations)
	t.Cleanup(func() {
		if r.remove("hold"); r.stop != nil {
			r.stop()
		}
		if violations := r.Report().Violations[planted:]; len(violations) > 0 {
			t.Errorf("violations: %q", violations)
		}
		r.Close()
	})
	return r
}

func (r *rig) runner() *runner.Runner { return &runner.Runner{ConfigFile: r.ConfigPath()} }

func (r *rig) start() {
	ctx, cancel := context.WithCancel(context.Background())
	server, err := Open(ctx, *r.runner())
	r.must(err)
	ended := make(chan error)
	go func() { ended <- server.Serve(ctx) }()
	r.server, r.stop = server, sync.OnceFunc(func() {
		cancel()
		if err := <-ended; err != nil {
			r.t.Error(err)
		}
	})
}

func (r *rig) must(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

func (r *rig) write(name, content string) string {
	path := filepath.Join(r.dir, name)
	r.must(os.WriteFile(path, []byte(strings.ReplaceAll(content, "DIR", r.dir)), 0o600))
	return path
}

func (r *rig) remove(name string) { os.Remove(filepath.Join(r.dir, name)) }

func (r *rig) editConfig(old, fresh string) {
	config, err := os.ReadFile(r.ConfigPath())
	r.must(err)
	if !strings.Contains(string(config), old) {
		r.t.Fatalf("the config lacks %q:\n%s", old, config)
	}
	r.must(os.WriteFile(r.ConfigPath(), []byte(strings.Replace(string(config), old, fresh, 1)), 0o600))
}

func (r *rig) stateDir() string { return filepath.Join(filepath.Dir(r.ConfigPath()), "state") }

func (r *rig) await(what string, holds func() bool) {
	r.t.Helper()
	for deadline := time.Now().Add(giveUp); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			r.t.Fatalf("waited in vain for %s", what)
		}
	}
}

// holdAt returns once the request that ask makes has a host in flight, which stays there until the file hold is removed.
func (r *rig) holdAt(ask func() queue.Detail) queue.Detail {
	r.t.Helper()
	r.remove("reached")
	r.write("hold", "")
	request := ask()
	r.await("a host in flight", func() bool { _, err := os.Stat(filepath.Join(r.dir, "reached")); return err == nil })
	return r.reaches(request.ID, queue.Running)
}

// logged lists what the hosts have logged, as "host text".
func (r *rig) logged() (lines []string) {
	for _, e := range r.Report().Events {
		if e.Kind == sandbox.EventLog {
			lines = append(lines, e.Host+" "+e.Text)
		}
	}
	return lines
}

func (r *rig) wantLogged(lines ...string) {
	r.t.Helper()
	if got := r.logged(); !slices.Equal(got, lines) {
		r.t.Errorf("the hosts logged %q, want %q", got, lines)
	}
}

type answer struct {
	t      testing.TB
	what   string
	status int
	header http.Header
	body   string
}

var client = &http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}

// open takes "METHOD path", and headers as names and values in turn.
func (r *rig) open(user, what, body string, headers ...string) *http.Response {
	r.t.Helper()
	method, path, _ := strings.Cut(what, " ")
	request, err := http.NewRequestWithContext(r.t.Context(), method, "http://"+r.server.listener.Addr().String()+path, strings.NewReader(body))
	r.must(err)
	if user != nobody {
		request.Header.Set("Authorization", "Bearer "+tokenOf(user))
	}
	for pair := range slices.Chunk(headers, 2) {
		if request.Header.Set(pair[0], pair[1]); pair[0] == "Host" {
			request.Host = pair[1]
		}
	}
	response, err := client.Do(request)
	r.must(err)
	return response
}

func (r *rig) do(user, what, body string, headers ...string) answer {
	r.t.Helper()
	response := r.open(user, what, body, headers...)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	r.must(err)
	return answer{r.t, what, response.StatusCode, response.Header, string(text)}
}

func (a answer) is(status int, texts ...string) answer {
	a.t.Helper()
	if a.status != status {
		a.t.Fatalf("%s: status %d, want %d: %s", a.what, a.status, status, a.body)
	}
	for _, text := range texts {
		if !strings.Contains(a.body, text) {
			a.t.Errorf("%s lacks %q: %s", a.what, text, a.body)
		}
	}
	return a
}

func (a answer) lacks(text string) answer {
	a.t.Helper()
	if strings.Contains(a.body, text) {
		a.t.Errorf("%s has %q: %s", a.what, text, a.body)
	}
	return a
}

func parse[T any](a answer) (value T) {
	a.t.Helper()
	if err := json.Unmarshal([]byte(a.body), &value); err != nil {
		a.t.Fatalf("%s: %v: %s", a.what, err, a.body)
	}
	return value
}

// ask takes the members of params as JSON.
func (r *rig) ask(orchestration, params string) queue.Detail {
	r.t.Helper()
	body := fmt.Sprintf(`{"orchestration": %q, "params": {%s}}`, orchestration, params)
	return parse[queue.Detail](r.do(asker, "POST /api/v1/requests", body).is(201))
}

func (r *rig) request(id string) queue.Detail {
	r.t.Helper()
	return parse[queue.Detail](r.do(watcher, "GET /api/v1/requests/"+id, "").is(200))
}

func (r *rig) reaches(id string, state queue.State) (request queue.Detail) {
	r.t.Helper()
	r.await("request "+id+" to be "+string(state), func() bool {
		if request = r.request(id); request.State != state && !request.State.Open() {
			r.t.Fatalf("request %s will never be %s: %+v", id, state, request.Request)
		}
		return request.State == state
	})
	return request
}

func (r *rig) finishes(id, result string) queue.Detail {
	r.t.Helper()
	request := r.reaches(id, queue.Finished)
	if string(request.Result) != result {
		r.t.Fatalf("request %s: want the result %s: %+v\n%s", id, result, request.Request, r.do(watcher, "GET /api/v1/runs/"+request.Run, "").body)
	}
	return request
}

// audited lists the log as "user action", oldest first: all of it, or what is about one request.
func (r *rig) audited(request string) (story []string) {
	for _, entry := range slices.Backward(parse[[]audit.Entry](r.do(watcher, "GET /api/v1/audit?limit=1000", "").is(200))) {
		if request == "" || entry.Request == request {
			story = append(story, entry.User+" "+entry.Action)
		}
	}
	return story
}
