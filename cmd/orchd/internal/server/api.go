package server

import (
	_ "embed"
	"math"
	"net/http"
	"slices"
	"strings"
	"time"

	"orchd/cmd/orchd/internal/server/queue"
	"orchd/cmd/orchd/internal/view"
	"orchd/engine/document"
)

// This file has the API's routes that only look.

// pageSize is how many requests or entries a list has, unless the client says otherwise.
const pageSize = 100

//go:embed openapi.yaml
var openAPI []byte

func (s *Server) getOpenAPI(c call) error {
	root, faults := document.Parse("openapi.yaml", openAPI)
	if faults != nil {
		return faults
	}
	return c.send(http.StatusOK, "application/json", root.JSON())
}

func (s *Server) getHealth(c call) error {
	return c.send(http.StatusOK, "text/plain; charset=utf-8", []byte("ok\n"))
}

// getStatus answers also while the cluster's API is down: the problems then hold the diagnosis.
func (s *Server) getStatus(c call) error {
	look, err := s.status.fresh(c.Context())
	if err != nil {
		return err
	}
	if look.Err != nil && len(look.Problems) == 0 {
		return look.Err
	}
	return reply(c, http.StatusOK, look.Status)
}

func (s *Server) getOrchestrations(c call) error {
	return reply(c, http.StatusOK, s.catalog.Entries(c.Context()))
}

// window reads which part of a list is wanted.
func (c call) window() (before, most int, err error) {
	if before, err = c.number("before", 0); err == nil {
		most, err = c.number("limit", pageSize)
	}
	return before, most, err
}

func (s *Server) getRequests(c call) error {
	before, most, err := c.window()
	if err != nil {
		return err
	}
	filter := queue.Filter{Before: before}
	for name := range strings.FieldsFuncSeq(strings.Join(c.URL.Query()["state"], ","), func(r rune) bool { return r == ',' }) {
		if filter.States = append(filter.States, queue.State(name)); !slices.Contains(queue.States, queue.State(name)) {
			return badInput("state %q is none of %v", name, queue.States)
		}
	}
	return reply(c, http.StatusOK, s.queue.List(filter, most))
}

func (s *Server) getRequest(c call) error { return s.replyRequest(c, http.StatusOK, c.id()) }

func (s *Server) replyRequest(c call, status int, id string) error {
	request, err := s.queue.Get(id)
	if err != nil {
		return err
	}
	return reply(c, status, request)
}

func (s *Server) getRuns(c call) error {
	most, err := c.number("limit", math.MaxInt)
	if err != nil {
		return err
	}
	rows, err := s.runs.Rows(c.URL.Query().Get("before"), most)
	if err != nil {
		return err
	}
	return reply(c, http.StatusOK, rows)
}

func (s *Server) getRun(c call) error {
	run, err := s.runs.Get(c.id())
	if err != nil {
		return err
	}
	var body []byte
	s.runs.Feed(run).Inspect(func(detail view.RunDetail) { body = toJSON(detail) })
	return c.send(http.StatusOK, "application/json", body)
}

func (s *Server) getSchedules(c call) error { return reply(c, http.StatusOK, s.queue.Schedules()) }

// A backup is chosen by its name. Where it lies is no client's business.
type backup struct {
	Name  string    `json:"name"`
	Taken time.Time `json:"taken"`
	Size  int64     `json:"size"`
}

func (s *Server) backups(c call) ([]backup, error) {
	stored, err := s.runner.Backups(c.Context())
	backups := []backup{}
	for _, b := range stored {
		backups = append(backups, backup{b.Name, b.Taken, b.Size})
	}
	return backups, err
}

func (s *Server) getBackups(c call) error {
	backups, err := s.backups(c)
	if err != nil {
		return err
	}
	return reply(c, http.StatusOK, backups)
}

func (s *Server) getAudit(c call) error {
	before, most, err := c.window()
	if err != nil {
		return err
	}
	entries, err := s.audit.Read(int64(before), most)
	if err != nil {
		return err
	}
	return reply(c, http.StatusOK, entries)
}
