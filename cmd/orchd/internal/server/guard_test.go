package server

import (
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"testing"
)

func (r *rig) session(user string) string {
	r.t.Helper()
	cookie, err := http.ParseSetCookie(r.do(nobody, "GET /login?token="+tokenOf(user), "").is(303).header.Get("Set-Cookie"))
	r.must(err)
	if !cookie.HttpOnly || cookie.SameSite != http.SameSiteLaxMode || strings.Contains(cookie.Value, tokenOf(user)) {
		r.t.Errorf("the cookie is %s", cookie)
	}
	return cookie.Name + "=" + cookie.Value
}

func TestForgedOriginsAndHostsAreRefused(t *testing.T) {
	r := newRig(t, plainHosts(1), "")
	cookie, order := r.session(asker), `{"orchestration": "note"}`
	for _, forged := range [][]string{
		{"Origin", "https://elsewhere.example"}, {"Origin", "null"}, {"Origin", "http://127.0.0.1:1"},
		{"Sec-Fetch-Site", "cross-site"}, {"Sec-Fetch-Site", "same-site"},
		{"Host", "elsewhere.example"}, {"Host", "localhost.elsewhere.example"}, {"Host", "192.0.2.1"},
	} {
		r.do(nobody, "POST /api/v1/requests", order, append(forged, "Cookie", cookie)...).is(403)
		r.do(asker, "POST /api/v1/requests", order, forged...).is(403)
	}
	r.do(nobody, "GET /", "", "Cookie", cookie, "Sec-Fetch-Site", "cross-site", "Host", "localhost:9").is(200) // a link, through a tunnel
	r.do(nobody, "POST /api/v1/plans", order, "Cookie", cookie, "Origin", r.server.URL()).is(200)
	r.do(watcher, "GET /api/v1/requests", "").is(200, "[]")
	for _, next := range []string{"//elsewhere.example", "/%5Celsewhere.example", "https://elsewhere.example", "/%09/elsewhere.example"} {
		if to := r.do(nobody, "GET /login?token="+tokenOf(asker)+"&next="+next, "").header.Get("Location"); to != "/" {
			t.Errorf("a login with next=%s leads to %s", next, to)
		}
	}
}

func TestASessionEndsWithItsTokenOrALogout(t *testing.T) {
	r := newRig(t, plainHosts(1), "")
	left, revoked := r.session(asker), r.session(approver)
	r.do(nobody, "POST /logout", "", "Cookie", left).is(303)
	r.do(nobody, "GET /runs", "", "Cookie", left).is(401)
	r.do(nobody, "GET /runs", "", "Cookie", revoked).is(200, approver)
	r.write(approver+".token", "\ufeff  "+tokenOf("successor")+" \r\n  \r\n")
	r.await("the session's end", func() bool { return r.do(nobody, "GET /runs", "", "Cookie", revoked).status == 401 })
	r.await("the new token", func() bool { return r.do("successor", "GET /runs", "").status == 200 })
	r.do(approver, "GET /runs", "").is(401)
}

func TestGuessesAreLimitedAndLockNoOperatorOut(t *testing.T) {
	r := prepare(t, plainHosts(1), "")
	r.write(approver+".token", "weak")
	r.start()
	r.do(nobody, "GET /api/v1/runs", "", "Authorization", "bearer weak").is(200)
	guesses := 0
	r.await("the limit", func() bool {
		guesses++
		return r.do(fmt.Sprint("guess", guesses), "GET /api/v1/runs", "").status == 429
	})
	r.await("a weak token's refusal", func() bool {
		r.do("guess", "GET /api/v1/runs", "")
		return r.do(nobody, "GET /api/v1/runs", "", "Authorization", "Bearer weak").status == 429
	})
	r.do(asker, "GET /api/v1/runs", "").is(200)
	before := len(r.audited(""))
	for range 100 {
		r.do("guess", "GET /api/v1/runs", "")
	}
	if added := len(r.audited("")) - before; before < 10 || added > 50 {
		t.Errorf("%d guesses were audited at first, and %d of the next 100", before, added)
	}
}

func TestNothingFromARequestBecomesAPathOrACommand(t *testing.T) {
	r := newRig(t, plainHosts(1), "")
	for body, cause := range map[string]string{
		`{"orchestration": "exec", "params": {"target": "*", "command": "true"}}`: "no orchestration called",
		`{"orchestration": "builtin:exec.yaml"}`:                                  "no orchestration called",
		`{"orchestration": "` + filepath.Join(r.dir, "note.yaml") + `"}`:          "no orchestration called",
		`{"orchestration": "updte"}`:                                              `did you mean \"update\"`,
		`{"orchestration": "restore", "params": {"backup": "../orchd.yaml"}}`:     "not a path",
		`{"orchestration": "verify-backup", "params": {"identity": "key.txt"}}`:   "only the config's defaults",
		`{"orchestration": "rollback", "params": {"run": "../runs"}}`:             "the ID of a run",
		`{"orchestration": "note", "params": {"text=x": "y"}}`:                    "has no parameter",
		`{"orchestration": "note", "params": {"text": {"a": 1}}}`:                 "expected a single value",
		`{"orchestration": "update", "params": {"batch": "many"}}`:                "batch",
		`{"orchestration": "restart"}`:                                            "unit",
		`{"orchestration": "note", "parms": {}}`:                                  `did you mean \"params\"`,
		`{"orchestration": "note", "limit": " "}`:                                 "limit is empty",
		`{"orchestration": "note", "groups": [""]}`:                               "empty name",
		`{"orchestration": "note", "limit": "wroker1"}`:                           "wroker1",
		`{"orchestration": "note"} {}`:                                            "not JSON",
		`orchestration: note`:                                                     "not JSON",
		`["note"]`:                                                                "JSON object",
		``:                                                                        "is required",
	} {
		r.do(asker, "POST /api/v1/requests", body).is(400, cause)
		r.do(asker, "POST /api/v1/plans", body).is(400, cause)
	}
	r.do(asker, "POST /api/v1/requests", strings.Repeat(" ", mostBody+1)).is(413)
	r.do(watcher, "GET /api/v1/orchestrations", "").is(200, `"note"`).lacks(`"exec"`).lacks(`"identity"`).lacks(r.dir)

	const text = `<b>'$(logger no)'; ${{ 1 + 1 }}`
	done := r.finishes(r.ask("note", fmt.Sprintf(`"text": %q, "password": "open-sesame"`, text)).ID, "ok")
	r.finishes(r.ask("note", `"text": 1.30`).ID, "ok")
	r.wantLogged("worker1 "+text, "worker1 1.30")
	for _, path := range []string{
		"/api/v1/requests", "/api/v1/requests/" + done.ID, "/api/v1/audit", "/api/v1/runs", "/api/v1/runs/" + done.Run, "/api/v1/runs/" + done.Run + "/events",
		"/requests", "/requests/" + done.ID, "/audit", "/runs", "/runs/" + done.Run, "/runs/" + done.Run + "/host?name=worker1",
	} {
		if got := r.do(watcher, "GET "+path, "").is(200, "$(logger no)").lacks("open-sesame"); !strings.HasPrefix(path, "/api") {
			got.lacks("<b>'").lacks("<b>&#39;")
		}
	}
}

func TestStreamsAreLimited(t *testing.T) {
	t.Parallel()
	var open streams
	for i := range mostStreams {
		if !open.add(fmt.Sprint(i/mostStreamsPerUser), 1) {
			t.Fatalf("stream %d was refused", i)
		}
	}
	if open.add("another", 1) || !open.add("1", -1) || open.add("0", 1) || !open.add("another", 1) {
		t.Error("the limits do not hold, or a closed stream makes no room")
	}
}
