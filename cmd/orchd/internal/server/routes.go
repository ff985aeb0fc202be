package server

import (
	"net/http"
	"strings"

	"orchd/cmd/orchd/internal/server/login"
	"orchd/cmd/orchd/internal/server/problem"
)

const apiPrefix = "/api/v1"

// A call is one HTTP request, and who has made it.
type call struct {
	*http.Request
	w    http.ResponseWriter
	user login.User
}

// A route needs no login if its role is empty.
type route struct {
	method, path string
	role         login.Role
	handle       func(*Server, call) error
}

const anybody login.Role = ""

// routes is all that the server answers. A test holds those of the API against openapi.yaml.
var routes = []route{
	{"GET", apiPrefix + "/status", login.Viewer, (*Server).getStatus},
	{"GET", apiPrefix + "/orchestrations", login.Viewer, (*Server).getOrchestrations},
	{"POST", apiPrefix + "/plans", login.Operator, (*Server).postPlan},
	{"GET", apiPrefix + "/requests", login.Viewer, (*Server).getRequests},
	{"POST", apiPrefix + "/requests", login.Operator, (*Server).postRequest},
	{"GET", apiPrefix + "/requests/{id}", login.Viewer, (*Server).getRequest},
	{"POST", apiPrefix + "/requests/{id}/approve", login.Operator, (*Server).postApprove},
	{"POST", apiPrefix + "/requests/{id}/cancel", login.Operator, (*Server).postCancel},
	{"GET", apiPrefix + "/runs", login.Viewer, (*Server).getRuns},
	{"GET", apiPrefix + "/runs/{id}", login.Viewer, (*Server).getRun},
	{"GET", apiPrefix + "/runs/{id}/events", login.Viewer, (*Server).getEvents},
	{"POST", apiPrefix + "/runs/{id}/pause", login.Operator, (*Server).postPause},
	{"POST", apiPrefix + "/runs/{id}/resume", login.Operator, (*Server).postResume},
	{"POST", apiPrefix + "/runs/{id}/abort", login.Operator, (*Server).postAbort},
	{"GET", apiPrefix + "/schedules", login.Viewer, (*Server).getSchedules},
	{"POST", apiPrefix + "/schedules/{id}/continue", login.Operator, (*Server).postContinue},
	{"GET", apiPrefix + "/backups", login.Viewer, (*Server).getBackups},
	{"GET", apiPrefix + "/audit", login.Viewer, (*Server).getAudit},
	{"GET", apiPrefix + "/openapi.json", login.Viewer, (*Server).getOpenAPI},

	{"GET", "/healthz", anybody, (*Server).getHealth},
	{"GET", "/metrics", login.Viewer, (*Server).getMetrics},
	{"GET", "/static/{id}", anybody, (*Server).getStatic},
	{"GET", "/login", anybody, (*Server).loginPage},
	{"POST", "/login", anybody, (*Server).loginWithToken},
	{"GET", "/login/provider", anybody, (*Server).goToProvider},
	{"GET", "/login/callback", anybody, (*Server).backFromProvider},
	{"POST", "/logout", login.Viewer, (*Server).logOut},

	{"GET", "/{$}", login.Viewer, (*Server).clusterPage},
	{"GET", "/nodes/{id}", login.Viewer, (*Server).nodePage},
	{"GET", "/new", login.Operator, (*Server).choicePage},
	{"GET", "/new/{id}", login.Operator, (*Server).formPage},
	{"POST", "/new/{id}", login.Operator, (*Server).submitForm},
	{"GET", "/requests", login.Viewer, (*Server).requestsPage},
	{"GET", "/requests/{id}", login.Viewer, (*Server).requestPage},
	{"POST", "/requests/{id}/approve", login.Operator, (*Server).pressApprove},
	{"POST", "/requests/{id}/cancel", login.Operator, (*Server).pressCancel},
	{"GET", "/runs", login.Viewer, (*Server).historyPage},
	{"GET", "/runs/{id}", login.Viewer, (*Server).runPage},
	{"GET", "/runs/{id}/host", login.Viewer, (*Server).hostPage},
	{"POST", "/runs/{id}/pause", login.Operator, (*Server).pressPause},
	{"POST", "/runs/{id}/resume", login.Operator, (*Server).pressResume},
	{"POST", "/runs/{id}/abort", login.Operator, (*Server).pressAbort},
	{"GET", "/schedules", login.Viewer, (*Server).schedulesPage},
	{"POST", "/schedules/{id}/continue", login.Operator, (*Server).pressContinue},
	{"GET", "/backups", login.Viewer, (*Server).backupsPage},
	{"GET", "/audit", login.Viewer, (*Server).auditPage},
}

func (s *Server) handler() http.Handler {
	mux := http.NewServeMux()
	for _, r := range routes {
		mux.Handle(r.method+" "+r.path, s.guard(r))
	}
	mux.Handle("/", s.guard(route{role: login.Viewer, handle: func(_ *Server, c call) error { return noRoute(mux, c) }}))
	return mux
}

func noRoute(mux *http.ServeMux, c call) error {
	for _, method := range []string{http.MethodGet, http.MethodPost} {
		other := c.Clone(c.Context())
		other.Method = method
		if _, pattern := mux.Handler(other); strings.HasPrefix(pattern, method) {
			c.w.Header().Set("Allow", method)
			return problem.New(http.StatusMethodNotAllowed, "%s takes %s, not %s", c.URL.Path, method, c.Method)
		}
	}
	return problem.New(http.StatusNotFound, "there is nothing at %s", c.URL.Path)
}

func (c call) id() string { return c.PathValue("id") }

// fromProgram reports whether the answer is for a program, and not for a person.
func (c call) fromProgram() bool {
	return strings.HasPrefix(c.URL.Path, "/api/") || c.URL.Path == "/metrics" || c.URL.Path == "/healthz"
}
