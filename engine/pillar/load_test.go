package pillar

import (
	"encoding/json"
	"encoding/pem"
	"errors"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"orchd/engine/diag"
	"orchd/engine/document"
)

const goodReply = `{"version":"1.30","id":1234567890123456789}`

func parse(t *testing.T, text string) *document.Node {
	t.Helper()
	n, faults := document.Parse("f", []byte(text))
	if faults != nil {
		t.Fatal(faults)
	}
	return n
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func tempFile(t *testing.T, content string) string {
	path := filepath.Join(t.TempDir(), "file")
	must(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func reply(status int, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

// serve starts a config API, and returns options that trust it and the cache that they use.
func serve(t *testing.T, handler http.HandlerFunc) (Options, cache, *httptest.Server) {
	server := httptest.NewUnstartedServer(handler)
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	t.Cleanup(server.Close)
	ca := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	opts := Options{CacheDir: t.TempDir(), API: &API{URL: server.URL + "/p?key=hunter2", CAFile: tempFile(t, string(ca))}}
	return opts, cache{opts.CacheDir, opts.API.URL}, server
}

func TestLaterLayersWin(t *testing.T) {
	opts, store, _ := serve(t, reply(200, `{"m": {"c": 1.30, "d": "api"}}`))
	opts.Files = []string{tempFile(t, "m: {a: 0644, b: 1, c: 1}"), tempFile(t, "m: {b: no}"), tempFile(t, "")}
	opts.Values = parse(t, "m: {d: values}")
	s, err := Load(t.Context(), opts)
	must(t, err)
	stored, err := json.Marshal(s)
	must(t, err)
	var restored Snapshot
	must(t, json.Unmarshal(stored, &restored))
	if got := string(restored.Data.JSON()); got != `{"m":{"a":"0644","b":"no","c":"1.30","d":"values"}}` || len(s.Sources) != 5 || len(s.Warnings) != 1 {
		t.Errorf("got %s from %v, %v", got, s.Sources, s.Warnings)
	}
	if info, err := os.Stat(store.path()); err != nil || info.Mode() != 0o600 || !strings.Contains(info.Name(), "pillar") {
		t.Errorf("the cache is %v, %v", info, err)
	}
}

func TestBadFilesAreAllReported(t *testing.T) {
	_, err := Load(t.Context(), Options{Files: []string{tempFile(t, "- a"), filepath.Join(t.TempDir(), "missing")}})
	if faults, _ := errors.AsType[diag.List](err); len(faults) != 2 {
		t.Errorf("got %v", err)
	}
}

func TestCredentials(t *testing.T) {
	opts, _, _ := serve(t, func(w http.ResponseWriter, r *http.Request) {
		reply(200, `{"got": "`+r.Header.Get("Authorization")+`"}`)(w, r)
	})
	bearer, basic := *opts.API, *opts.API
	bearer.TokenFile = tempFile(t, "\ufefft\r\n")
	basic.UsernameFile, basic.PasswordFile = tempFile(t, "u\n"), tempFile(t, "p")
	for want, api := range map[string]*API{"Bearer t": &bearer, "Basic dTpw": &basic} {
		opts.API = api
		s, err := Load(t.Context(), opts)
		must(t, err)
		if got := s.Data.Get("got").Text; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestWhateverGoesWrongTheCacheIsServed(t *testing.T) {
	type fault struct {
		handler http.HandlerFunc
		spoil   func(*API, *httptest.Server)
	}
	for cause, c := range map[string]fault{
		"status 500":        {handler: reply(500, "hunter2")},
		"status 302":        {handler: http.RedirectHandler("/login", http.StatusFound).ServeHTTP},
		"status 202":        {handler: reply(202, `{"job": "hunter2"}`)},
		"status 206":        {handler: reply(206, `{"version": "hunter2"}`)},
		"an error message":  {handler: reply(200, `{"error": "hunter2 has expired"}`)},
		`required key "id"`: {handler: reply(200, `{"version": "hunter2", "id": null}`), spoil: func(a *API, _ *httptest.Server) { a.Required = []string{"id"} }},
		"is HTML":           {handler: reply(200, "<html>hunter2")},
		"cut off":           {handler: reply(200, `{"a": "hunter2`)},
		"not valid JSON":    {handler: reply(200, `hunter2`)},
		"not a JSON object": {handler: reply(200, `["hunter2"]`)},
		"empty object":      {handler: reply(200, `{}`)},
		"limit of 8 MiB":    {handler: reply(200, strings.Repeat(" ", document.MaxSize+1))},
		"refused":           {spoil: func(_ *API, s *httptest.Server) { s.Close() }},
		"certificate":       {spoil: func(a *API, _ *httptest.Server) { a.CAFile = "" }},
		"token_file":        {spoil: func(a *API, _ *httptest.Server) { a.TokenFile = t.TempDir() }},
		"timed out": {
			handler: func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() },
			spoil:   func(a *API, _ *httptest.Server) { a.Timeout = time.Millisecond },
		},
	} {
		opts, store, server := serve(t, c.handler)
		if c.spoil != nil {
			c.spoil(opts.API, server)
		}
		must(t, store.write(parse(t, goodReply), time.Now().Add(-time.Hour)))
		s, err := Load(t.Context(), opts)
		must(t, err)
		said := strings.Join(append(s.Warnings, s.Sources...), "\n")
		if !strings.Contains(said, cause) || !strings.Contains(said, "1h0m") || strings.Contains(said, "hunter2") {
			t.Errorf("%s: it said %q", cause, said)
		}
		if kept, _, _ := store.read(); string(kept.JSON()) != goodReply || string(s.Data.JSON()) != goodReply {
			t.Errorf("%s: served %s and kept %s", cause, s.Data.JSON(), kept.JSON())
		}
	}
}

func TestUnusableCache(t *testing.T) {
	edit := func(old, replacement string) func(cache) error {
		return func(c cache) error {
			content, err := os.ReadFile(c.path())
			return errors.Join(err, os.WriteFile(c.path(), []byte(strings.Replace(string(content), old, replacement, 1)), 0o600))
		}
	}
	for want, spoil := range map[string]func(cache) error{
		"no reply from this URL": func(c cache) error { return os.Remove(c.path()) },
		"is damaged":             func(c cache) error { return os.Truncate(c.path(), 30) },
		"damaged":                edit(`"1.30"`, `"1.31"`),
		"another URL":            edit(`"url_sha256":"`, `"url_sha256":"0`),
		"newer orchd":            edit(`"version":1`, `"version":2`),
		"beyond max_stale":       func(c cache) error { return c.write(parse(t, goodReply), time.Now().Add(-2*time.Hour)) },
		"future":                 func(c cache) error { return c.write(parse(t, goodReply), time.Now().Add(time.Hour)) },
	} {
		opts, store, _ := serve(t, reply(503, ""))
		opts.API.MaxStale = time.Hour
		must(t, store.write(parse(t, goodReply), time.Now()))
		must(t, spoil(store))
		if _, err := Load(t.Context(), opts); !errors.Is(err, ErrUnavailable) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestAnEmptyReplyNeedsOtherData(t *testing.T) {
	opts, _, _ := serve(t, reply(200, "{}"))
	if _, err := Load(t.Context(), opts); !errors.Is(err, ErrUnavailable) {
		t.Errorf("got %v", err)
	}
	opts.Values = parse(t, "a: 1")
	_, err := Load(t.Context(), opts)
	must(t, err)
}

func TestUnwritableCacheIsAWarning(t *testing.T) {
	opts, _, _ := serve(t, reply(200, goodReply))
	opts.CacheDir = tempFile(t, "")
	s, err := Load(t.Context(), opts)
	must(t, err)
	if len(s.Warnings) != 1 || string(s.Data.JSON()) != goodReply {
		t.Errorf("got %s, %v", s.Data.JSON(), s.Warnings)
	}
}

func TestCacheOfVersion1(t *testing.T) {
	store := cache{t.TempDir(), "https://config.example/pillar"}
	content, err := os.ReadFile("../../testdata/formats/pillar-cache-v1.json")
	must(t, err)
	must(t, os.WriteFile(store.path(), content, 0o600))
	if data, fetched, err := store.read(); err != nil || string(data.JSON()) != goodReply || fetched.Year() != 2026 {
		t.Errorf("got %s, %v, %v", data.JSON(), fetched, err)
	}
}

func TestGet(t *testing.T) {
	s := Snapshot{Data: parse(t, "{spec: {/etc/a.conf: {mode: 0644}}, list: [a, b]}")}
	for path, want := range map[string]string{"spec./etc/a.conf.mode": "0644", "list.1": "b"} {
		if n, err := s.Get(path); err != nil || n.Text != want {
			t.Errorf("%s: got %v, %v", path, n, err)
		}
	}
	for path, want := range map[string]string{"sepc.x": `did you mean "spec"`, "list.2": `no key "2" under list`} {
		if _, err := s.Get(path); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v", path, err)
		}
	}
}
