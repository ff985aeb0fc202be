package gatestate

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

// standing reads one gate, and returns "open" or why it is closed.
func standing(t *testing.T, format string, args ...any) string {
	t.Helper()
	s := mustDecode(t, "gates: "+fmt.Sprintf(format, args...), &gatesOpen{}).Survey(t.Context(), nil)[0]
	if s.Open {
		return "open"
	}
	return s.Detail
}

func TestOnlyAWholeListOfAlertsOpensTheGate(t *testing.T) {
	for reply, want := range map[string]string{
		`{"status":"success","data":{"alerts":[]}}`:                                               "open",
		`{"status":"success","data":{"alerts":[{"state":"pending","labels":{"alertname":"A"}}]}}`: "open",
		`{"status":"success","data":{"alerts":[{"state":"firing","labels":{"alertname":"A"}}]}}`:  "firing: A",
		`{"status":"success","data":{"alerts":[]},"warnings":["one store is down"]}`:              "incomplete",
		`{"status":"success","data":{}}`:                                                          "not a list of alerts",
		`{"status":"success","data":{"alerts":null}}`:                                             "open",
		`{"status":"error"}`:         "not a list of alerts",
		`<html>Please log in</html>`: "not a list of alerts",
	} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == "/prefix/api/v1/alerts" {
				_, _ = io.WriteString(w, reply)
			}
		}))
		if got := standing(t, "{alerts: %q}", server.URL+"/prefix/"); !strings.Contains(got, want) {
			t.Errorf("%s: got %q, want %q", reply, got, want)
		}
		server.Close()
	}
}

func TestAnEmptyListOfAlertsIsCheckedAgainstTheirSeries(t *testing.T) {
	const series = `{"status":"success","data":{"result":[{"metric":{"alertname":"A","alertstate":"firing","team":%q}}]}}`
	for _, c := range []struct {
		status      int
		reply, want string
	}{
		{200, fmt.Sprintf(series, "ours"), "firing: A"},
		{200, fmt.Sprintf(series, "theirs"), "open"},
		{200, `{"status":"success","data":{"result":[]}}`, "open"},
		{200, `{"status":"success","isPartial":true,"data":{"result":[]}}`, "incomplete"},
		{503, "", "cannot be read"},
		{404, "", "open"},
	} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == "/api/v1/alerts" {
				_, _ = io.WriteString(w, `{"status":"success","data":{"alerts":[]}}`)
				return
			}
			w.WriteHeader(c.status)
			_, _ = io.WriteString(w, c.reply)
		}))
		if got := standing(t, "{alerts: {url: %q, match: {team: ours}}}", server.URL); !strings.Contains(got, c.want) {
			t.Errorf("%d %s: got %q, want %q", c.status, c.reply, got, c.want)
		}
		server.Close()
	}
}

func TestHTTPGateLooksAtTheReply(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "HEALTH_WARN") }))
	defer server.Close()
	for text, want := range map[string]string{"": "open", "WARN": "open", "HEALTH_OK": `the reply lacks "HEALTH_OK"`} {
		if got := standing(t, "{http: {url: %q, contains: %q}}", server.URL, text); got != want {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}

func TestDoubtfulGatesAreRefused(t *testing.T) {
	for typed, want := range map[string]string{
		`{}`:                                "exactly one",
		`{alerts: }`:                        "exactly one",
		`{available: []}`:                   "exactly one",
		`{no_pods: a=b, available: a/ds/b}`: "exactly one",
		`{script: "true"}`:                  "unknown key",
		`{no_pods: ""}`:                     "every pod",
		`{no_pods: "a in b"}`:               "not a label selector",
		`{no_pods: {selector: a=b, namespace: Prod}}`:          "not the name of a namespace",
		`{available: default/job/x}`:                           "NAMESPACE/KIND/NAME",
		`{http: "http://me:pw@example"}`:                       "not masked",
		`{http: {url: "http://example", token_file: token}}`:   "absolute",
		`{http: {url: "http://example", username: me}}`:        "go together",
		`{alerts: {url: "http://example", match: {a: "("}}}`:   "missing closing",
		`{alerts: {url: "http://example", match: {a: []}}}`:    "no pattern",
		`{alerts: {url: "http://example", ignore: {a: null}}}`: "no pattern",
	} {
		if got := decode(t, typed, &gate{}); !strings.Contains(got, want) {
			t.Errorf("%s: got %q, want %q", typed, got, want)
		}
	}
}
