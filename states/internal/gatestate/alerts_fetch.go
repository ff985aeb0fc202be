package gatestate

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"

	"orchd/modules/web"
)

type alert struct {
	Labels map[string]string `json:"labels"`
	State  string            `json:"state"`
}

// A prometheusReply is the answer to either of the two requests.
type prometheusReply struct {
	Status string `json:"status"`
	Data   struct {
		// Alerts is raw because Thanos says null for none, which is not the same as saying nothing.
		Alerts json.RawMessage `json:"alerts"`
		Result []struct {
			Metric map[string]string `json:"metric"`
		} `json:"result"`
	} `json:"data"`
	// Warnings and Partial are how a query layer over several servers says that some did not answer.
	Warnings []string `json:"warnings"`
	Partial  bool     `json:"isPartial"`
}

func (r *prometheusReply) checkWhole() error {
	switch {
	case len(r.Warnings) > 0:
		return fmt.Errorf("the list may be incomplete: %.200q", r.Warnings[0])
	case r.Partial:
		return errors.New("the list may be incomplete: the server calls it partial")
	}
	return nil
}

func (g *alertsGate) fetch(ctx context.Context) (alerts []alert, err error) {
	body, err := g.Access.get(ctx, g.Access.URL.parsed.JoinPath("api/v1/alerts"))
	if err != nil {
		return nil, err
	}
	var reply prometheusReply
	if json.Unmarshal(body, &reply) != nil || reply.Status != "success" || json.Unmarshal(reply.Data.Alerts, &alerts) != nil {
		return nil, errors.New("the reply is not a list of alerts from Prometheus")
	}
	if err := reply.checkWhole(); err != nil || len(alerts) > 0 {
		return alerts, err
	}
	if alerts, err = g.fetchSeries(ctx); err != nil {
		return nil, fmt.Errorf("the query for ALERTS: %w", err)
	}
	return alerts, nil
}

// fetchSeries finds the alerts that are evaluated elsewhere and only stored here: VictoriaMetrics
// always lists none unless it knows of its vmalert. Where there are no queries, the empty list stands.
func (g *alertsGate) fetchSeries(ctx context.Context) (alerts []alert, err error) {
	target := g.Access.URL.parsed.JoinPath("api/v1/query")
	query := target.Query()
	query.Set("query", `ALERTS{alertstate="firing"}`)
	query.Set("nocache", "1") // else VictoriaMetrics hides the last 30 s
	target.RawQuery = query.Encode()
	body, err := g.Access.get(ctx, target)
	switch status, _ := errors.AsType[web.StatusError](err); status {
	case http.StatusUnauthorized, http.StatusForbidden, http.StatusNotFound, http.StatusMethodNotAllowed, http.StatusNotImplemented:
		return nil, nil
	case http.StatusBadRequest: // vmalert's word for a path that it lacks
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	var reply prometheusReply
	if json.Unmarshal(body, &reply) == nil && reply.Status == "error" {
		return nil, errors.New("the server reports an error")
	}
	for _, series := range reply.Data.Result {
		alerts = append(alerts, alert{Labels: series.Metric, State: series.Metric["alertstate"]})
	}
	return alerts, reply.checkWhole()
}
