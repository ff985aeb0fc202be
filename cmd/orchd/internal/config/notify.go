package config

import (
	"cmp"
	"errors"
	"time"

	"orchd/modules/web"
)

// Notify says who hears of runs.
type Notify struct {
	Events   *bool    `yaml:"events" doc:"Whether to put Kubernetes Events on the Nodes that a run changes; by default true."`
	Textfile Path     `yaml:"textfile" doc:"A .prom file for node_exporter's textfile collector, with the last run and the stale nodes."`
	Webhook  *Webhook `yaml:"webhook" doc:"Where to post a run's start, failure and finish."`
}

// A Webhook takes JSON by POST.
type Webhook struct {
	URL       URL           `yaml:"url" arg:"short" doc:"The URL, which is never shown."`
	URLFile   Path          `yaml:"url_file" doc:"A file that holds the URL."`
	TokenFile Path          `yaml:"token_file" doc:"A file that holds a bearer token."`
	CAFile    Path          `yaml:"ca_file" doc:"The CA bundle; by default the system's."`
	Timeout   time.Duration `yaml:"timeout" doc:"How long a request may take; by default 5s."`
}

// Vet wants one URL.
func (w *Webhook) Vet() error {
	if (w.URL == "") == (w.URLFile == "") {
		return errors.New("give either url or url_file")
	}
	return nil
}

// Target returns the URL, and how to be let in there.
func (w *Webhook) Target() (web.Secret, web.Endpoint) {
	return web.Secret{Text: string(w.URL), File: string(w.URLFile)},
		web.Endpoint{Token: web.Secret{File: string(w.TokenFile)}, CAFile: string(w.CAFile), Timeout: cmp.Or(w.Timeout, 5*time.Second)}
}
