package server

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"orchd/cmd/orchd/internal/server/queue"
)

// getMetrics contacts no host. The figures of the nodes are in the textfile.
func (s *Server) getMetrics(c call) error {
	registry := prometheus.NewRegistry()
	gauge := func(name, help string, labels ...string) *prometheus.GaugeVec {
		gauges := prometheus.NewGaugeVec(prometheus.GaugeOpts{Namespace: "orchd", Subsystem: "serve", Name: name, Help: help}, labels)
		registry.MustRegister(gauges)
		return gauges
	}
	requests, counts := gauge("requests", "Requests, by state.", "state"), s.queue.Count()
	for _, state := range queue.States {
		requests.WithLabelValues(string(state)).Set(float64(counts[state]))
	}
	stopped := gauge("schedule_stopped", "1 if a failure has stopped the schedule.", "schedule")
	next := gauge("schedule_next_timestamp_seconds", "When the schedule is due.", "schedule")
	for _, schedule := range s.queue.Schedules() {
		if flag := stopped.WithLabelValues(schedule.Name); schedule.StoppedBy != "" {
			flag.Set(1)
		}
		next.WithLabelValues(schedule.Name).Set(float64(schedule.Next.Unix()))
	}
	rows, err := s.runs.Rows("", 1)
	if err != nil {
		return err
	}
	for _, row := range rows {
		gauge("newest_run", "1, with the newest run of either front end in the labels.", "orchestration", "status").WithLabelValues(row.Orchestration, row.Status).Set(1)
	}
	gauge("streams", "Open streams of events.").WithLabelValues().Set(float64(s.streams.count()))
	registry.MustRegister(
		prometheus.NewCounterFunc(prometheus.CounterOpts{Name: "orchd_serve_failed_logins_total", Help: "Wrong tokens, refused logins and forged requests."},
			func() float64 { return float64(s.failedLogins.Load()) }),
		collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}),
	)
	promhttp.HandlerFor(registry, promhttp.HandlerOpts{}).ServeHTTP(c.w, c.Request)
	return nil
}
