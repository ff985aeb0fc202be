package sandbox

import (
	"fmt"
	"strings"
	"time"

	"orchd/cmd/internal/sandbox/kubesim"
)

// The kinds of Event.
const (
	EventCordon      = kubesim.EventCordon
	EventUncordon    = kubesim.EventUncordon
	EventReboot      = "reboot"
	EventPowerOff    = "poweroff"
	EventBoot        = "boot"
	EventReset       = "reset"
	EventEtcdStopped = "etcd-stopped"
	EventLog         = "log"
)

// An Event is something that the sandbox saw.
type Event struct {
	Time time.Time `json:"time"`
	Kind string    `json:"event"`
	Host string    `json:"host"`
	// Leader is the host that led etcd at a cordon, an uncordon, a reboot or a power-off.
	Leader string `json:"leader,omitempty"`
	// Text is a line given to logger.
	Text string `json:"text,omitempty"`
}

// A Report is the sandbox's account of what was done to it. Its lists are never nil.
type Report struct {
	// Reboots names a host for each reboot, in order.
	Reboots []string `json:"reboots"`
	// Cordoned names the Nodes that are cordoned now.
	Cordoned []string `json:"cordoned"`
	// Violations are what must never happen: a reboot undrained, quorum lost, a budget broken.
	Violations []string `json:"violations"`
	// Leader is the host that leads etcd now.
	Leader string    `json:"leader,omitempty"`
	Events []Event   `json:"events"`
	SSH    SSHReport `json:"ssh"`
	// Kubernetes is empty with HostsOnly.
	Kubernetes kubesim.Report `json:"kubernetes,omitzero"`
}

// Report returns the account so far.
func (s *Sandbox) Report() Report {
	report := Report{Reboots: []string{}, Cordoned: []string{}, Leader: s.leader(), SSH: s.traffic.report()}
	if s.kube != nil {
		report.Kubernetes = s.kube.Report()
	}
	s.watch.mu.Lock()
	report.Events = append([]Event{}, s.watch.events...)
	report.Violations = append([]string{}, s.watch.violations...)
	s.watch.mu.Unlock()
	report.Violations = append(report.Violations, report.Kubernetes.Violations...)
	for _, event := range report.Events {
		if event.Kind == EventReboot {
			report.Reboots = append(report.Reboots, event.Host)
		}
	}
	for _, h := range s.hosts {
		if report.Kubernetes.Nodes[h.name].Cordoned {
			report.Cordoned = append(report.Cordoned, h.name)
		}
	}
	return report
}

// Summary is the report in a few lines.
func (r Report) Summary() string {
	return fmt.Sprintf("sandbox: reboots: %s\nsandbox: cordons left: %s\nsandbox: violations: %s\n",
		abridge(r.Reboots, ", "), abridge(r.Cordoned, ", "), abridge(r.Violations, "; "))
}

func abridge(items []string, separator string) string {
	const most = 20
	switch {
	case len(items) == 0:
		return "none"
	case len(items) > most:
		return fmt.Sprintf("%s and %d more", strings.Join(items[:most], separator), len(items)-most)
	}
	return strings.Join(items, separator)
}
