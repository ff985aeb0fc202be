package sched

import (
	"slices"
	"time"

	"orchd/engine/journal"
	"orchd/engine/state"
)

// askInterval is how long policies that hold hosts back are left alone.
const askInterval = time.Second

// rest is the pause after a ruling. That costs a look at every host, so in a large batch the slots
// that come free meanwhile share the next one. Else a roll would cost the square of its size.
func rest(inFlight int) time.Duration {
	return min(time.Duration(inFlight/100)*200*time.Millisecond, 2*time.Second)
}

type admission struct {
	asking, resting bool
	// denied says that the last ruling left slots free, and nothing has changed since.
	denied bool
	// overtaken says that a host finished while the policies were being asked.
	overtaken bool
	timerSet  bool
	reason    string
	err       error
	// next holds the hosts that the last ruling expected to follow.
	next []*state.Host
}

// current returns the partition whose turn it is, or nil if no host is waiting.
func (s *stateRun) current() *partitionRun {
	for _, p := range s.partitions {
		if len(p.waiting) > 0 {
			return p
		}
	}
	return nil
}

func (p *partitionRun) onCanary() bool { return p.succeeded < p.Canary }

// width is how many hosts of p may be out of service at once.
func (p *partitionRun) width() int {
	if p.onCanary() {
		return 1
	}
	return p.Batch
}

func (s *stateRun) held() int {
	if s.failures == 0 {
		return 0
	}
	held := 0
	for _, t := range s.tasks {
		if t.phase == ended && t.held {
			held++
		}
	}
	return held
}

// choked reports whether failed hosts hold every slot, so that no other can ever start.
func (s *stateRun) choked() bool { return s.held() >= s.current().width() }

// free is how many hosts of p may start now.
func (s *stateRun) free(p *partitionRun) int {
	if len(s.inFlight) > 0 && s.inFlight[0].partition != p {
		return 0
	}
	return p.width() - len(s.inFlight) - s.held() - s.cooling
}

// fill starts as many hosts as the window allows, or asks the policies which.
func (m *Machine) fill(s *stateRun) {
	p := s.current()
	if p == nil || s.free(p) <= 0 || m.workDue && m.waitsForFirst(s) || !m.healthIsFresh(s) {
		return
	}
	if len(s.Admit) == 0 {
		for len(p.waiting) > 0 && s.free(p) > 0 && m.mayBeginWork(s) {
			m.startTask(p.waiting[0])
		}
		return
	}
	if !s.admission.asking && !s.admission.resting && !s.admission.denied {
		s.admission.asking, s.admission.overtaken = true, false
		m.do(Admit{
			State: s.index, Waiting: hostsOf(p.waiting), InFlight: hostsOf(s.inFlight), LeftOut: slices.Clip(m.excluded),
			Free: s.free(p), Succeeded: p.succeeded, Auto: p.Auto, Canary: p.onCanary(),
		})
	}
}

func (m *Machine) ruled(s *stateRun, e Ruled) {
	s.admission.asking = false
	p := s.current()
	if !s.running || p == nil || !m.mayStartHosts(s) {
		return
	}
	if e.Err != nil {
		s.admission.err = e.Err
		m.noteTrouble(s)
		return
	}
	s.admission.next = e.Ruling.Next
	before := len(p.waiting)
	for _, exclusion := range e.Ruling.LeaveOut {
		if t := s.byHost[exclusion.Host]; t != nil && t.phase == waiting {
			m.emit(journal.Record{Event: journal.HostLeftOut, State: s.Name, Host: exclusion.Host, Note: exclusion.Reason})
		}
	}
	// While another state has a host out of service, the checks would only report that host.
	if e.Belated && !s.Precheck && len(m.inFlight()) == 0 {
		m.emit(journal.Record{Event: journal.RunRechecking})
		return
	}
	if len(e.Ruling.Start) > 0 && !m.mayBeginWork(s) {
		return
	}
	for _, host := range e.Ruling.Start {
		if t := s.byHost[host.Name]; t != nil && t.phase == waiting && t.partition == p && s.free(p) > 0 {
			m.startTask(t)
		}
	}
	if pause := rest(len(s.inFlight)); pause > 0 {
		s.admission.resting = true
		m.do(Sleep{For: pause, Then: rested{s.index}})
	}
	if len(p.waiting) < before {
		s.admission.reason = ""
	}
	if len(p.waiting) > 0 && s.free(p) > 0 && !s.admission.overtaken {
		m.holdBack(s, e.Ruling.Wait)
	}
}

func (m *Machine) holdBack(s *stateRun, reason string) {
	s.admission.denied = true
	if reason != s.admission.reason {
		s.admission.reason = reason
		m.emit(journal.Record{Event: journal.StateWaiting, State: s.Name, Note: reason})
	}
	if !s.admission.timerSet {
		s.admission.timerSet = true
		m.do(Sleep{For: askInterval, Then: askAgain{s.index}})
	}
}

// slotFreed is called when one of the state's hosts has finished.
func (m *Machine) slotFreed(s *stateRun) {
	s.admission.denied, s.admission.overtaken = false, true
	if s.Interval > 0 && s.current() != nil {
		s.cooling++
		m.do(Sleep{For: s.Interval, Then: slotCooled{s.index}})
	}
}

// healthIsFresh reports whether s may start a new host. In a resumed run that takes two things
// first: the hosts that were in flight finish, and then the health checks pass again.
func (m *Machine) healthIsFresh(s *stateRun) bool {
	if s.Precheck || s.handler || s.Last {
		return true
	}
	if slices.ContainsFunc(m.states, func(other *stateRun) bool { return other.catchingUp && len(other.inFlight) > 0 }) {
		return false
	}
	fresh := true
	for _, check := range m.states {
		if check.stale {
			m.emit(journal.Record{Event: journal.StateStarted, State: check.Name})
		}
		fresh = fresh && (!check.Precheck || check.result != "")
	}
	return fresh
}

func hostsOf(tasks []*task) []*state.Host {
	hosts := make([]*state.Host, len(tasks))
	for i, t := range tasks {
		hosts[i] = t.Host
	}
	return hosts
}
