package shell

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"path"
	"strconv"
	"syscall"

	"orchd/cmd/internal/sandbox/memfs"
)

// A Command is a program written in Go; args leave out its name. An error other than a bare Status
// is printed, and means status 1 unless it wraps a Status.
type Command func(p *Process, args []string) error

// Status is an exit status, as an error that prints nothing.
type Status int

func (s Status) Error() string { return "exit status " + strconv.Itoa(int(s)) }

type failure struct {
	status  Status
	message string
}

func (f failure) Error() string { return f.message }
func (f failure) Unwrap() error { return f.status }

// Failf returns an error that prints a message and exits with status.
func Failf(status int, format string, args ...any) error {
	return failure{Status(status), fmt.Sprintf(format, args...)}
}

// A Process is a running command. Only its own goroutine may use it.
type Process struct {
	UID int
	Env map[string]string

	system *System
	parent *Process
	pid    int
	dir    string
	umask  fs.FileMode
	files  descriptors
	depth  int // of nested calls, which would otherwise overflow the real stack
	ctx    context.Context
	die    context.CancelCauseFunc
	caught chan signal
	done   chan struct{}
	status int // set before done is closed

	// Guarded by the system's lock.
	group            int
	ignored, trapped signalSet
}

// Context ends when the process is killed.
func (p *Process) Context() context.Context { return p.ctx }

// FS is the file system as the process's user sees it.
func (p *Process) FS() memfs.FS { return p.system.files.As(p.UID) }

// Masked applies the umask to the permissions of a new file.
func (p *Process) Masked(perm fs.FileMode) fs.FileMode { return perm &^ p.umask }

// Abs resolves a name against the working directory. The empty name stays empty, and names no file.
func (p *Process) Abs(name string) string {
	if name == "" || path.IsAbs(name) {
		return name
	}
	return path.Join("/", p.dir, name)
}

// Stdin is descriptor 0.
func (p *Process) Stdin() io.Reader { return boundStream{p.ctx, p.files[0]} }

// Stdout is descriptor 1.
func (p *Process) Stdout() io.Writer { return output{p, 1} }

// Stderr is descriptor 2.
func (p *Process) Stderr() io.Writer { return output{p, 2} }

// Printf writes to standard output.
func (p *Process) Printf(format string, args ...any) { fmt.Fprintf(p.Stdout(), format, args...) }

type output struct {
	process *Process
	fd      int
}

func (o output) Write(data []byte) (int, error) {
	p := o.process
	n, err := boundStream{p.ctx, p.files[o.fd]}.Write(data)
	if errors.Is(err, syscall.EPIPE) || errors.Is(err, io.EOF) {
		_ = p.system.kill(p, p.pid, sigPipe) // The process is running, so it is found.
	}
	return n, err
}

// fork runs body in a child. Each setup sees the child before it starts or can be signalled.
func (p *Process) fork(newGroup bool, body func(*Process) int, setup ...func(*Process)) *Process {
	child := &Process{
		UID: p.UID, Env: maps.Clone(p.Env), system: p.system, parent: p, dir: p.dir, umask: p.umask,
		files: p.files.clone(), depth: p.depth, caught: make(chan signal, 4), done: make(chan struct{}),
	}
	child.ctx, child.die = context.WithCancelCause(p.system.ctx)
	for _, prepare := range setup {
		prepare(child)
	}
	if !p.system.register(child, newGroup) {
		body = func(p *Process) int { return p.report("sh", Failf(2, "Cannot fork")) }
	}
	go func() {
		child.status = body(child) & 0xff
		if sig, killed := errors.AsType[signal](context.Cause(child.ctx)); killed {
			child.status = 128 + int(sig)
		}
		p.system.unregister(child)
		child.files.release()
		child.die(nil)
		close(child.done)
	}()
	return child
}

// await returns a child's status. If p is killed first, the child lives on.
func (p *Process) await(child *Process) int {
	select {
	case <-child.done:
		return child.status
	case <-p.ctx.Done():
		return 1
	}
}

// report prints a command's error, and returns its status.
func (p *Process) report(name string, err error) int {
	if err == nil {
		return 0
	}
	status, ok := errors.AsType[Status](err)
	if !ok {
		status = 1
	}
	if err.Error() != status.Error() {
		fmt.Fprintf(p.Stderr(), "%s: %v\n", name, err)
	}
	return int(status)
}
