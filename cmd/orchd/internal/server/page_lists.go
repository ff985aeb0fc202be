package server

import (
	"math"
	"net/http"
	"slices"
	"strconv"

	"orchd/cmd/orchd/internal/server/audit"
	"orchd/cmd/orchd/internal/server/queue"
	"orchd/cmd/orchd/internal/view"
)

const rowsPerPage = 50

// A list is one page of rows. Older is what `before` must be for the next, or empty.
type list[T any] struct {
	Rows  []T
	Older string
}

// pageOf takes one row more than a page has, if there is one.
func pageOf[T any](rows []T, position func(T) string) list[T] {
	if len(rows) <= rowsPerPage {
		return list[T]{Rows: rows}
	}
	return list[T]{rows[:rowsPerPage], position(rows[rowsPerPage-1])}
}

type requestsView struct {
	Awaiting, Open []queue.Request
	Closed         list[queue.Request]
}

func (s *Server) requestsPage(c call) error {
	before, err := c.number("before", 0)
	if err != nil {
		return err
	}
	in := func(states ...queue.State) []queue.Request {
		requests := s.queue.List(queue.Filter{States: states}, math.MaxInt)
		slices.Reverse(requests)
		return requests
	}
	closed := s.queue.List(queue.Filter{States: []queue.State{queue.Finished, queue.Refused, queue.Cancelled}, Before: before}, rowsPerPage+1)
	return s.render(c, http.StatusOK, "requests", "Approvals", requestsView{
		Awaiting: in(queue.AwaitingApproval), Open: slices.Concat(in(queue.Running, queue.Paused), in(queue.Queued)),
		Closed: pageOf(closed, func(r queue.Request) string { return r.ID }),
	})
}

// requestPage leads whoever has just asked or approved on to the run, once there is one.
func (s *Server) requestPage(c call) error {
	request, err := s.queue.Get(c.id())
	if err != nil {
		return err
	}
	if _, err := s.runs.Get(request.Run); err == nil && c.URL.Query().Has("follow") {
		return c.goTo("/runs/"+request.Run, nil)
	}
	return s.render(c, http.StatusOK, "request", "Request "+request.ID, request)
}

func (s *Server) pressApprove(c call) error {
	form, err := c.form()
	if err == nil {
		err = s.queue.Approve(c.id(), c.user, form.Get("hash"))
	}
	return c.goTo("/requests/"+c.id()+"?follow", err)
}

func (s *Server) pressCancel(c call) error {
	return c.goTo("/requests/"+c.id(), s.queue.Cancel(c.id(), c.user))
}

type pastRun struct {
	view.RunRow
	// By is empty for a run from the command line.
	By string
}

func (s *Server) historyPage(c call) error {
	rows, err := s.runs.Rows(c.URL.Query().Get("before"), rowsPerPage+1)
	if err != nil {
		return err
	}
	var past []pastRun
	for _, row := range rows {
		request, _ := s.queue.OfRun(row.ID)
		past = append(past, pastRun{row, request.By})
	}
	return s.render(c, http.StatusOK, "history", "History", pageOf(past, func(r pastRun) string { return r.ID }))
}

func (s *Server) schedulesPage(c call) error {
	return s.render(c, http.StatusOK, "schedules", "Schedules", s.queue.Schedules())
}

func (s *Server) pressContinue(c call) error {
	return c.goTo("/schedules", s.queue.Continue(c.id(), c.user))
}

func (s *Server) backupsPage(c call) error {
	backups, err := s.backups(c)
	if err != nil {
		return err
	}
	return s.render(c, http.StatusOK, "backups", "Backups", backups)
}

func (s *Server) auditPage(c call) error {
	before, err := c.number("before", 0)
	if err != nil {
		return err
	}
	entries, err := s.audit.Read(int64(before), rowsPerPage+1)
	if err != nil {
		return err
	}
	return s.render(c, http.StatusOK, "audit", "Audit log", pageOf(entries, func(e audit.Entry) string { return strconv.FormatInt(e.Position, 10) }))
}
