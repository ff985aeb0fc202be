package server

import (
	"net/http"
	"strings"

	"orchd/cmd/orchd/internal/config"
	"orchd/cmd/orchd/internal/server/catalog"
	"orchd/cmd/orchd/internal/server/queue"
	"orchd/engine/document"
)

const mostKey = 255

type orderBody struct {
	Orchestration string `yaml:"orchestration" arg:"required"`
	config.Order  `yaml:",inline"`
}

func (c call) order() (catalog.Order, error) {
	body, err := readJSON[orderBody](c)
	return catalog.NewOrder(body.Orchestration, body.Order), err
}

func (s *Server) postPlan(c call) error {
	order, err := c.order()
	if err != nil {
		return err
	}
	proposal, err := s.queue.Plan(c.Context(), order, c.user)
	if err != nil {
		return err
	}
	s.record(c.user, "plan", order.Masked(proposal.Mask).String())
	return reply(c, http.StatusOK, proposal.Outline)
}

func (s *Server) postRequest(c call) error {
	order, err := c.order()
	if err != nil {
		return err
	}
	key := c.Header.Get("Idempotency-Key")
	if len(key) > mostKey || strings.ContainsFunc(key, func(r rune) bool { return r > '~' }) {
		return badInput("the Idempotency-Key must be at most %d ASCII characters", mostKey)
	}
	request, err := s.queue.Submit(c.Context(), queue.Submission{Order: order, By: c.user, Key: key})
	if err != nil {
		return err
	}
	c.w.Header().Set("Location", apiPrefix+"/requests/"+request.ID)
	return reply(c, http.StatusCreated, request)
}

func (s *Server) postApprove(c call) error {
	body, err := readJSON[struct {
		PlanHash string `yaml:"plan_hash"`
	}](c)
	if err == nil {
		err = s.queue.Approve(c.id(), c.user, body.PlanHash)
	}
	if err != nil {
		return err
	}
	return s.getRequest(c)
}

func (s *Server) postCancel(c call) error {
	if err := s.queue.Cancel(c.id(), c.user); err != nil {
		return err
	}
	return s.getRequest(c)
}

func (s *Server) postPause(c call) error { return c.done(s.queue.Pause(c.Context(), c.id(), c.user)) }

func (s *Server) postContinue(c call) error { return c.done(s.queue.Continue(c.id(), c.user)) }

func (c call) done(err error) error {
	if err == nil {
		c.w.WriteHeader(http.StatusNoContent)
	}
	return err
}

func (s *Server) postResume(c call) error {
	body, err := readJSON[struct {
		Choice string            `yaml:"choice" enum:"retry,skip"`
		Params map[string]string `yaml:"params"`
	}](c)
	if err != nil {
		return err
	}
	for name, value := range body.Params {
		if _, err := document.ParseDuration(value); err != nil {
			return badInput("a resume takes new values only for durations, and that of %q is none", name)
		}
	}
	request, err := s.queue.Resume(c.id(), c.user, queue.Resumption{Choice: body.Choice, Timeouts: catalog.Order{Params: body.Params}.Args()})
	if err != nil {
		return err
	}
	return s.replyRequest(c, http.StatusAccepted, request.ID)
}

func (s *Server) postAbort(c call) error {
	request, err := s.queue.Abort(c.id(), c.user)
	if err != nil {
		return err
	}
	return s.replyRequest(c, http.StatusAccepted, request.ID)
}
