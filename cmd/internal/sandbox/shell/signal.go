package shell

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// A signal has Linux's number. It is an error so that it can be a context's cause.
type signal int

const (
	sigExit signal = 0
	sigHup  signal = 1
	sigKill signal = 9
	sigPipe signal = 13
	sigTerm signal = 15
)

var signalNames = strings.Fields("EXIT HUP INT QUIT ILL TRAP ABRT BUS FPE KILL USR1 SEGV USR2 PIPE ALRM TERM")

func (s signal) Error() string { return "SIG" + signalNames[s] }

type signalSet [sigTerm + 1]bool

func parseSignal(text string) (signal, error) {
	n, err := strconv.Atoi(text)
	if err != nil {
		n = slices.Index(signalNames, strings.TrimPrefix(text, "SIG"))
	}
	if n < 0 || n >= len(signalNames) {
		return 0, fmt.Errorf("%s: bad signal", text)
	}
	return signal(n), nil
}

// deliver is called with the system's lock held.
func (p *Process) deliver(sig signal) {
	switch {
	case sig == sigKill:
		p.die(sig)
	case sig == 0 || p.ignored[sig]:
	case p.trapped[sig]:
		select {
		case p.caught <- sig:
		default: // Pending signals merge.
		}
	default:
		p.die(sig)
	}
}

func (p *Process) setDisposition(sig signal, ignored, trapped bool) {
	p.system.mu.Lock()
	defer p.system.mu.Unlock()
	p.ignored[sig], p.trapped[sig] = ignored, trapped
}

func (p *Process) resetTraps() {
	p.system.mu.Lock()
	defer p.system.mu.Unlock()
	p.trapped = signalSet{}
}

func kill(p *Process, args []string) (err error) {
	sig := sigTerm
	switch {
	case len(args) > 1 && args[0] == "-s":
		sig, err = parseSignal(args[1])
		args = args[2:]
	case len(args) > 0 && args[0] != "--" && strings.HasPrefix(args[0], "-"):
		sig, err = parseSignal(args[0][1:])
		args = args[1:]
	}
	if args = skipDashes(args); err != nil || len(args) == 0 {
		return Failf(2, "usage: kill [-s SIGNAL | -SIGNAL] PID...")
	}
	for _, arg := range args {
		target, bad := strconv.Atoi(arg)
		if bad != nil {
			return Failf(2, "Illegal number: %s", arg)
		}
		err = errors.Join(err, p.system.kill(p, target, sig))
	}
	return err
}

func (s *shell) trap(args []string) error {
	if args = skipDashes(args); len(args) == 1 {
		args = []string{"-", args[0]}
	}
	for i := 1; i < len(args); i++ {
		sig, err := parseSignal(args[i])
		if err != nil {
			return err
		}
		action := args[0]
		s.traps[sig] = action
		if action == "-" {
			delete(s.traps, sig)
		}
		s.setDisposition(sig, action == "", action != "" && action != "-")
	}
	return nil
}

func (s *shell) runPendingTraps() {
	for len(s.caught) > 0 {
		s.runTrap(<-s.caught)
	}
}

// runTrap leaves the status as it was, unless the action exits.
func (s *shell) runTrap(sig signal) {
	status, flow := s.last, s.flow
	s.flow = proceed
	s.source(strings.NewReader(s.traps[sig]))
	if s.flow != exiting {
		s.last, s.flow = status, flow
	}
}

func (s *shell) wait(args []string) error {
	jobs := s.jobs
	if len(args) > 0 {
		jobs = nil
		for _, arg := range args {
			i := slices.IndexFunc(s.jobs, func(job *Process) bool { return strconv.Itoa(job.pid) == arg })
			if i < 0 {
				return Status(127)
			}
			jobs = append(jobs, s.jobs[i])
		}
	}
	for _, job := range jobs {
		select {
		case <-job.done:
		case <-s.ctx.Done():
			return Status(1)
		case sig := <-s.caught:
			s.last = 128 + int(sig)
			s.runTrap(sig)
			return Status(s.last)
		}
	}
	if len(args) == 0 {
		s.jobs = nil
		return nil
	}
	s.jobs = slices.DeleteFunc(s.jobs, func(job *Process) bool { return slices.Contains(jobs, job) })
	return Status(jobs[len(jobs)-1].status)
}
