package shell

import (
	"path"
	"slices"
	"strings"
	"time"

	"orchd/cmd/internal/sandbox/memfs"
)

const maxDepth = 500

// commandDirs are the folders in which the commands written in Go appear to be.
var commandDirs = []string{"/usr/bin", "/bin", "/usr/sbin", "/sbin"}

// Exec replaces the process with another command. Return its result.
func (p *Process) Exec(argv []string) error {
	if len(argv) == 0 {
		return Failf(125, "missing operand")
	}
	return Status(p.exec(argv))
}

func (p *Process) exec(argv []string) int {
	if p.depth++; p.depth > maxDepth {
		return p.report(argv[0], Failf(126, "nested too deeply"))
	}
	p.resetTraps()
	if _, command := p.find(argv[0]); command != nil {
		return p.report(path.Base(argv[0]), command(p, argv[1:]))
	}
	if _, err := p.FS().Stat(p.Abs(argv[0])); err == nil && strings.Contains(argv[0], "/") {
		return p.report("sh", Failf(126, "%s: Permission denied", argv[0]))
	}
	return p.report("sh", Failf(127, "%s: not found", argv[0]))
}

// find looks a command up on the PATH. An executable file is a shell script.
func (p *Process) find(name string) (string, Command) {
	if strings.Contains(name, "/") {
		return name, p.commandAt(p.Abs(name))
	}
	search, ok := p.Env["PATH"]
	if !ok {
		search = DefaultPath
	}
	for dir := range strings.SplitSeq(search, ":") {
		file := p.Abs(path.Join(dir, name))
		if command := p.commandAt(file); command != nil {
			return file, command
		}
	}
	return "", nil
}

func (p *Process) commandAt(file string) Command {
	if info, err := p.FS().Stat(file); err == nil {
		if info.IsDir() || !p.FS().Allows(file, memfs.Execute) {
			return nil
		}
		return func(p *Process, args []string) error { return sh(p, append([]string{file}, args...)) }
	}
	if !slices.Contains(commandDirs, path.Dir(file)) {
		return nil
	}
	name := path.Base(file)
	if command := utility(name); command != nil {
		return command
	}
	if command := launcher(name); command != nil {
		return command
	}
	return p.system.lookup(name)
}

// launcher returns the commands that need a process's insides.
func launcher(name string) Command {
	switch name {
	case "sh", "dash":
		return sh
	case "setsid":
		return setsid
	case "nohup":
		return nohup
	case "timeout":
		return timeout
	case "which":
		return which
	}
	return nil
}

func setsid(p *Process, args []string) error {
	flags, argv, err := ParseLeading(args, "f|fork w|wait")
	if err != nil {
		return err
	}
	p.system.mu.Lock()
	mustFork := p.group == p.pid || flags.Has("f")
	if !mustFork {
		p.group = p.pid
	}
	p.system.mu.Unlock()
	if !mustFork {
		return p.Exec(argv)
	}
	child := p.fork(true, func(c *Process) int { return c.report("setsid", c.Exec(argv)) })
	if flags.Has("w") {
		return Status(p.await(child))
	}
	return nil
}

func nohup(p *Process, argv []string) error {
	p.setDisposition(sigHup, true, false)
	return p.Exec(argv)
}

func timeout(p *Process, args []string) error {
	_, args, err := ParseLeading(args, "k|kill-after=")
	if err != nil || len(args) < 2 {
		return Failf(125, "usage: timeout DURATION COMMAND...")
	}
	limit, err := ParseInterval(args[0])
	if err != nil {
		return err
	}
	child := p.fork(false, func(c *Process) int { return c.exec(args[1:]) })
	if limit == 0 {
		return Status(p.await(child))
	}
	timer := time.AfterFunc(limit, func() { child.die(sigTerm) })
	status := p.await(child)
	if !timer.Stop() {
		return Status(124)
	}
	return Status(status)
}

func which(p *Process, names []string) (err error) {
	for _, name := range names {
		if file, command := p.find(name); command != nil {
			p.Printf("%s\n", file)
		} else {
			err = Status(1)
		}
	}
	return err
}
