package server

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"orchd/cmd/orchd/internal/runner"
	"orchd/cmd/orchd/internal/server/catalog"
	"orchd/cmd/orchd/internal/server/problem"
	"orchd/cmd/orchd/internal/server/queue"
	"orchd/engine/pillar"
)

// paramPrefix keeps the fields of parameters apart from the form's own.
const paramPrefix = "p."

type formView struct {
	catalog.Entry
	// Main are the fields that show at once.
	Main, More    []field
	Groups, Limit string
	Hosts         []string
	Backups       []backup
	Fault         string
}

type field struct {
	catalog.Param
	Value string
}

type planView struct {
	*runner.Proposal
	// Order is as it was typed, and Shown has no secrets.
	Order, Shown  catalog.Order
	NeedsApproval bool
	// Key makes a second press of the button harmless.
	Key, Confirmation, Fault string
}

func (s *Server) entry(c call) (catalog.Entry, error) {
	if !slices.Contains(s.catalog.Names(), c.id()) {
		return catalog.Entry{}, problem.New(http.StatusNotFound, "the server runs no orchestration called %q", c.id())
	}
	return s.catalog.Entry(c.Context(), c.id()), nil
}

func (s *Server) formPage(c call) error {
	entry, err := s.entry(c)
	if err != nil {
		return err
	}
	return s.showForm(c, http.StatusOK, entry, orderIn(c.URL.Query(), entry), "")
}

// formFor links to the form, filled in but for the secrets.
func formFor(order catalog.Order) string {
	query := url.Values{"groups": order.Groups}
	if order.Limit != "" {
		query.Set("limit", order.Limit)
	}
	for name, value := range order.Params {
		if !strings.Contains(value, pillar.Hidden) {
			query.Set(paramPrefix+name, value)
		}
	}
	return "/new/" + url.PathEscape(order.Orchestration) + "?" + query.Encode()
}

// orderIn leaves out what is empty or as its default, so that the request says only what was chosen.
func orderIn(form url.Values, entry catalog.Entry) catalog.Order {
	order := catalog.Order{
		Orchestration: entry.Name, Params: map[string]string{}, Limit: strings.TrimSpace(form.Get("limit")),
		Groups: strings.Fields(strings.ReplaceAll(strings.Join(form["groups"], ","), ",", " ")),
	}
	for _, param := range entry.Params {
		// A checkbox comes after a hidden field that says false.
		values := append([]string{""}, form[paramPrefix+param.Name]...)
		value := strings.TrimSpace(values[len(values)-1])
		if value != "" && value != param.Default {
			order.Params[param.Name] = value
		}
	}
	return order
}

func (s *Server) showForm(c call, status int, entry catalog.Entry, order catalog.Order, fault string) (err error) {
	const mostOwn = 4
	v := formView{Entry: entry, Groups: strings.Join(order.Groups, ", "), Limit: order.Limit, Fault: cmp.Or(fault, entry.Error)}
	ofEveryRoll, own := s.catalog.Entry(c.Context(), "roll").Params, 0
	for _, param := range entry.Params {
		f := field{param, cmp.Or(order.Params[param.Name], param.Default)}
		isOwn := param.Type != "duration" && param.Name != "patches" && !slices.ContainsFunc(ofEveryRoll, func(p catalog.Param) bool { return p.Name == param.Name })
		switch {
		case param.Required, isOwn && own < mostOwn:
			v.Main, own = slices.Insert(v.Main, own, f), own+1
		case f.Value != param.Default, param.Name == "batch" && entry.Name != "maintenance-start":
			v.Main = append(v.Main, f)
		default:
			v.More = append(v.More, f)
		}
		if param.Type == "host" && v.Hosts == nil {
			patience, cancel := context.WithTimeout(c.Context(), 2*time.Second)
			v.Hosts, _ = s.runner.HostNames(patience) // They are only suggestions.
			cancel()
		}
		if param.Name == catalog.BackupParam {
			if v.Backups, err = s.backups(c); err != nil {
				v.Fault = err.Error()
			}
		}
	}
	return s.render(c, status, "form", entry.Name, v)
}

// submitForm takes a form to its plan, a plan back to its form, or a plan to its request.
func (s *Server) submitForm(c call) error {
	form, err := c.form()
	if err != nil {
		return err
	}
	entry, err := s.entry(c)
	if err != nil {
		return err
	}
	order, status, fault := orderIn(form, entry), http.StatusOK, ""
	switch form.Get("do") {
	case "edit":
		return s.showForm(c, http.StatusOK, entry, order, "")
	case "run":
		seen := &queue.Seen{Hash: form.Get("hash"), Typed: form.Get("confirmation")}
		request, err := s.queue.Submit(c.Context(), queue.Submission{Order: order, By: c.user, Key: form.Get("key"), Seen: seen})
		if err == nil {
			return c.goTo("/requests/"+request.ID+"?follow", nil)
		}
		if status, fault = problem.Of(err).Status, err.Error(); status != http.StatusBadRequest && !errors.Is(err, queue.ErrOtherPlan) {
			return err
		}
		s.record(c.user, "deny", "a request for "+entry.Name+": "+fault)
	}
	proposal, err := s.queue.Plan(c.Context(), order, c.user)
	if err != nil {
		s.record(c.user, "deny", "a plan for "+entry.Name+": "+err.Error())
		return s.showForm(c, problem.Of(err).Status, entry, order, err.Error())
	}
	shown := order.Masked(proposal.Mask)
	s.record(c.user, "plan", shown.String())
	return s.render(c, status, "proposal", "Plan for "+entry.Name, planView{
		Proposal: proposal, Order: order, Shown: shown, NeedsApproval: s.catalog.NeedsApproval(entry.Name, proposal.Outline.Name),
		Key: rand.Text(), Confirmation: queue.Confirmation(proposal), Fault: fault,
	})
}
