package sandbox

import (
	"fmt"
	"strings"
	"sync"
	"time"

	"orchd/cmd/internal/sandbox/kubesim"
)

// A watch keeps what the sandbox has seen.
type watch struct {
	mu         sync.Mutex
	events     []Event
	violations []string

	halting sync.Mutex // makes the loss of quorum the fault of exactly one host
}

func (w *watch) record(event Event) {
	w.mu.Lock()
	defer w.mu.Unlock()
	event.Time = time.Now()
	w.events = append(w.events, event)
}

func (w *watch) violate(format string, args ...any) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.violations = append(w.violations, fmt.Sprintf(format, args...))
}

func (s *Sandbox) nodeChanged(kind, name string) {
	s.watch.record(Event{Kind: kind, Host: name, Leader: s.leader()})
	if h := s.byName[name]; h != nil && kind == kubesim.EventCordon && h.has(faultEtcdDiesDuring) {
		h.mu.Lock()
		delete(h.faults, faultEtcdDiesDuring)
		h.mu.Unlock()
		s.stopAnotherMember(h)
	}
}

// shutdownOrdered records the order, and whether the Node was ready for it.
func (s *Sandbox) shutdownOrdered(h *host, reboot bool) {
	kind, verb := EventPowerOff, "powered off"
	if reboot {
		kind, verb = EventReboot, "rebooted"
	}
	s.watch.record(Event{Kind: kind, Host: h.name, Leader: s.leader()})
	if !h.isNode() {
		return
	}
	if pods := s.kube.Evictable(h.name); len(pods) > 0 {
		s.watch.violate("%s was %s undrained, with %s", h.name, verb, strings.Join(pods, ", "))
	} else if reboot && !s.kube.Cordoned(h.name) {
		if _, exists := s.kube.Report().Nodes[h.name]; exists {
			s.watch.violate("%s was rebooted undrained: it was not cordoned", h.name)
		}
	}
}

// takeDown calls stop, and records it if that cost etcd its quorum. A sole member has no choice.
func (s *Sandbox) takeDown(h *host, stop func()) {
	if h.member == nil || h.member.isSoleVoter() {
		stop()
		return
	}
	s.watch.halting.Lock()
	defer s.watch.halting.Unlock()
	had := s.hasQuorum()
	if stop(); had && !s.hasQuorum() {
		s.watch.violate("etcd lost its quorum when %s went down", h.name)
	}
}
