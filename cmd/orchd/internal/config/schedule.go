package config

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/robfig/cron/v3"
)

// An Order says what to run, in a schedule or in a request to the server.
type Order struct {
	Params map[string][]string `yaml:"params" doc:"The parameters."`
	Groups []string            `yaml:"groups" doc:"Change only the hosts of these groups."`
	Limit  *string             `yaml:"limit" doc:"Change only the hosts that this target matches."`
}

// Values returns the parameters as they would be typed on the command line.
func (o Order) Values() map[string]string {
	values := map[string]string{}
	for name, items := range o.Params {
		if items != nil {
			values[name] = strings.Join(items, ",")
		}
	}
	return values
}

// Vet keeps a script's empty variable from meaning every host.
func (o *Order) Vet() error {
	if o.Limit != nil && strings.TrimSpace(*o.Limit) == "" {
		return errors.New("limit is empty; leave it out to mean every host")
	}
	for _, group := range o.Groups {
		if strings.TrimSpace(group) == "" {
			return errors.New("groups has an empty name; leave it out to mean every group")
		}
	}
	for name, items := range o.Params {
		if len(items) > 1 && strings.Contains(strings.Join(items, ""), ",") {
			return fmt.Errorf("params: an item of %s holds a comma", name)
		}
	}
	return nil
}

// A Schedule asks for a run at set times.
type Schedule struct {
	Name  string `yaml:"name" doc:"What the schedule is called; by default as what it runs."`
	Cron  string `yaml:"cron" arg:"required" doc:"When, as in a crontab: minute, hour, day, month and weekday."`
	Zone  string `yaml:"zone" doc:"The time zone, as in Europe/Berlin; by default UTC."`
	Run   string `yaml:"run" arg:"required" doc:"The name of the orchestration."`
	Order `yaml:",inline"`
}

// Vet also checks the times.
func (s *Schedule) Vet() error {
	_, _, err := s.Times()
	return cmp.Or(err, s.Order.Vet())
}

// Times returns when the schedule is due, for a time in its zone.
func (s *Schedule) Times() (cron.Schedule, *time.Location, error) {
	zone, err := time.LoadLocation(s.Zone)
	if err != nil {
		return nil, nil, fmt.Errorf("zone: %q is no time zone such as Europe/Berlin", s.Zone)
	}
	if strings.Contains(s.Cron, "=") {
		return nil, nil, errors.New("cron: the time zone has its own key, zone")
	}
	times, err := cron.ParseStandard(strings.TrimSpace(s.Cron))
	if err != nil {
		return nil, nil, fmt.Errorf("cron: %w", err)
	}
	if times.Next(time.Now().In(zone)).IsZero() {
		return nil, nil, fmt.Errorf("cron: %q never comes", s.Cron)
	}
	return times, zone, nil
}
