package shell

import (
	"io/fs"
	"strconv"
	"strings"

	"orchd/cmd/internal/sandbox/memfs"
)

// builtin returns the command that the shell runs itself under this name, or nil.
func (s *shell) builtin(name string) func(args []string) error {
	switch name {
	case ".":
		return s.dot
	case "eval":
		return s.eval
	case "exec":
		return s.replace
	case "command":
		return s.command
	case "type":
		return s.describe
	case "exit":
		return func(args []string) error { return s.leave(exiting, args) }
	case "return":
		return func(args []string) error { return s.leave(returning, args) }
	case "break":
		return func(args []string) error { return s.leaveLoop(breaking, args) }
	case "continue":
		return func(args []string) error { return s.leaveLoop(continuing, args) }
	case "export", "readonly", "local":
		return func(args []string) error { return s.declare(name, args) }
	case "unset":
		return s.unset
	case "set":
		return s.set
	case "shift":
		return s.shift
	case "read":
		return s.read
	case "cd":
		return s.cd
	case "umask":
		return s.setUmask
	case "trap":
		return s.trap
	case "wait":
		return s.wait
	}
	if command := utility(name); command != nil {
		return func(args []string) error { return command(s.Process, args) }
	}
	return nil
}

func (s *shell) dot(args []string) error {
	if len(args) == 0 {
		return Failf(2, "filename argument required")
	}
	script, err := s.FS().ReadFile(s.Abs(args[0]))
	if err != nil {
		s.flow = exiting
		return Failf(2, "cannot open %s: %v", args[0], err)
	}
	status := s.eval([]string{script})
	if s.flow == returning {
		s.flow = proceed
	}
	return status
}

func (s *shell) eval(args []string) error {
	script := strings.Join(args, " ")
	if strings.TrimSpace(script) == "" {
		return nil
	}
	s.source(strings.NewReader(script))
	return Status(s.last)
}

func (s *shell) replace(argv []string) error {
	if len(argv) == 0 {
		return nil
	}
	s.exportEnv()
	clear(s.traps)
	s.flow = exiting
	return s.Exec(argv)
}

func (s *shell) command(args []string) error {
	flags, argv, err := ParseLeading(args, "v|V p")
	if err != nil || len(argv) == 0 {
		return err
	}
	if flags.Has("v") {
		return s.describe(argv)
	}
	s.callCommand(argv, false)
	return Status(s.last)
}

func (s *shell) describe(names []string) (err error) {
	s.exportEnv()
	for _, name := range names {
		if s.functions[name] != nil || s.builtin(name) != nil {
			s.Printf("%s\n", name)
		} else if which(s.Process, []string{name}) != nil {
			err = Status(127)
		}
	}
	return err
}

// count reads an optional argument that is a natural number.
func count(args []string, fallback int) (int, error) {
	if len(args) == 0 {
		return fallback, nil
	}
	n, err := strconv.Atoi(args[0])
	if err != nil || n < 0 {
		return 0, Failf(2, "Illegal number: %s", args[0])
	}
	return n, nil
}

func (s *shell) leave(how flow, args []string) error {
	s.flow = how
	status, err := count(args, s.last)
	if err != nil {
		return err
	}
	return Status(status)
}

func (s *shell) leaveLoop(how flow, args []string) error {
	levels, err := count(args, 1)
	if s.levels = min(levels, s.loops); s.levels > 0 {
		s.flow = how
	}
	return err
}

func (s *shell) cd(args []string) error {
	_, args, err := ParseLeading(args, "L P")
	if err != nil {
		return err
	}
	name := s.variables["HOME"].Str
	if len(args) > 0 {
		name = args[0]
	}
	if name == "-" {
		name = s.variables["OLDPWD"].Str
	}
	dir := s.Abs(name)
	if info, err := s.FS().Stat(dir); err != nil || !info.IsDir() || !s.FS().Allows(dir, memfs.Execute) {
		return Failf(2, "can't cd to %s", name)
	}
	s.assign("OLDPWD", s.Abs("."))
	s.dir = dir
	s.assign("PWD", s.Abs("."))
	return nil
}

func (s *shell) setUmask(args []string) error {
	if len(args) == 0 {
		s.Printf("%04o\n", uint32(s.umask))
		return nil
	}
	mask, err := strconv.ParseUint(args[0], 8, 9)
	if err != nil {
		return Failf(2, "Illegal number: %s", args[0])
	}
	s.umask = fs.FileMode(mask)
	return nil
}
