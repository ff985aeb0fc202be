// Package shell runs POSIX shell scripts as simulated processes over an in-memory file system.
//
// Parsing and word expansion are mvdan.cc/sh's. Its interpreter is not used: that one looks up
// commands and makes FIFOs on the real disk, spends real descriptors on pipes, and has no process
// IDs, signals or descriptors above 2. Nothing here can reach the machine that it runs on.
package shell

import (
	"context"
	"io"
	"maps"
	"sync"
	"syscall"

	"orchd/cmd/internal/sandbox/memfs"
)

// DefaultPath is the PATH of a new login.
const DefaultPath = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

const maxProcesses = 1000

// A System is one boot of a host: its files, its commands and its running processes.
type System struct {
	files  memfs.FS
	lookup func(name string) Command
	ctx    context.Context
	halt   context.CancelCauseFunc

	mu        sync.Mutex
	lastPID   int
	processes map[int]*Process
}

// NewSystem returns a system whose commands, besides the shell's own, are those that lookup finds.
func NewSystem(files memfs.FS, lookup func(name string) Command) *System {
	s := &System{files: files, lookup: lookup, lastPID: 300, processes: map[int]*Process{}}
	s.ctx, s.halt = context.WithCancelCause(context.Background())
	return s
}

// Halt kills every process, now and from now on.
func (s *System) Halt() { s.halt(sigKill) }

// A Session is a command line as sshd would run it.
type Session struct {
	UID            int
	Env            map[string]string
	Command        string
	Stdin          io.Reader
	Stdout, Stderr io.Writer
}

// Run runs the session, and returns its status once no process holds its output any more.
func (s *System) Run(session Session) int {
	stdin, feed := newPipe()
	go func() {
		defer feed.release()
		if session.Stdin != nil {
			_, _ = io.Copy(boundStream{s.ctx, feed}, session.Stdin) // A failure ends the input, as EOF does.
		}
	}()
	var open sync.WaitGroup
	open.Add(2)
	sshd := &Process{
		UID: session.UID, Env: maps.Clone(session.Env), dir: session.Env["HOME"], umask: 0o022, system: s, pid: 1,
		files: descriptors{0: stdin, 1: newStream(nil, session.Stdout, open.Done), 2: newStream(nil, session.Stderr, open.Done)},
	}
	login := sshd.fork(true, func(p *Process) int { return p.exec([]string{"/bin/sh", "-c", session.Command}) })
	sshd.files.release()
	<-login.done
	open.Wait()
	return login.status
}

// register gives a process its ID. It refuses when the table is full.
func (s *System) register(p *Process, newGroup bool) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.lastPID++
	p.pid, p.group = s.lastPID, p.parent.group
	if newGroup {
		p.group = p.pid
	}
	p.ignored = p.parent.ignored
	s.processes[p.pid] = p
	return len(s.processes) <= maxProcesses
}

func (s *System) unregister(p *Process) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.processes, p.pid)
}

// kill signals a process, or with a negative target a group, or with zero the sender's group.
func (s *System) kill(sender *Process, target int, sig signal) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if target == 0 {
		target = -sender.group
	}
	var err error = syscall.ESRCH
	for _, p := range s.processes {
		if p.pid == target || p.group == -target {
			p.deliver(sig)
			err = nil
		}
	}
	return err
}
