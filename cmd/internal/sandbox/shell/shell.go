package shell

import (
	"io"
	"maps"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

// A flow says why statements are being skipped.
type flow int

const (
	proceed flow = iota
	breaking
	continuing
	returning
	exiting
)

// A shell is a process that interprets a script.
type shell struct {
	*Process
	name      string
	params    []string
	variables map[string]expand.Variable
	functions map[string]*syntax.Stmt
	options   map[byte]bool
	traps     map[signal]string
	shadowed  map[string]expand.Variable // what the present function's locals hide
	mainPID   int                        // $$, which a subshell inherits
	lastJob   int                        // $!
	jobs      []*Process

	last        int // $?
	substituted int // the status of the last command substitution
	flow        flow
	loops       int  // how many loops are running
	levels      int  // how many of them a break or continue has yet to leave
	tested      bool // the status is being tested, so -e does not apply
}

func sh(p *Process, args []string) error {
	s := &shell{
		Process: p, name: "sh", mainPID: p.pid, options: map[byte]bool{}, traps: map[signal]string{},
		variables: map[string]expand.Variable{}, functions: map[string]*syntax.Stmt{},
	}
	s.importEnv()
	args, err := s.setOptions(args, "cs"+optionLetters)
	if err != nil {
		return err
	}
	script, err := s.openScript(skipDashes(args))
	if err != nil {
		return err
	}
	s.source(script)
	return Status(s.finish())
}

func (s *shell) openScript(args []string) (io.Reader, error) {
	switch {
	case s.options['c'] && len(args) == 0:
		return nil, Failf(2, "-c requires an argument")
	case s.options['c']:
		if len(args) > 1 {
			s.name, s.params = args[1], args[2:]
		}
		return strings.NewReader(args[0]), nil
	case s.options['s'] || len(args) == 0:
		s.params = args
		return s.Stdin(), nil
	}
	s.name, s.params = args[0], args[1:]
	script, err := s.FS().ReadFile(s.Abs(s.name))
	if err != nil {
		return nil, Failf(2, "cannot open %s: %v", s.name, err)
	}
	return strings.NewReader(script), nil
}

// source runs each line as soon as it is complete.
func (s *shell) source(script io.Reader) {
	parser := syntax.NewParser(syntax.Variant(syntax.LangPOSIX))
	lines := &lineReader{from: script}
	// InteractiveSeq must not be left early, so a shell that has stopped ends the input instead.
	for stmts, err := range parser.InteractiveSeq(lines) {
		switch {
		case s.stopped():
		case err != nil:
			s.abort(Failf(2, "Syntax error: %v", err))
		case !parser.Incomplete():
			lines.restore(stmts)
			s.stmts(stmts)
		}
		lines.ended = lines.ended || s.stopped()
	}
}

func (s *shell) stopped() bool { return s.flow != proceed || s.ctx.Err() != nil }

// abort ends the shell for an error that POSIX makes fatal.
func (s *shell) abort(err error) {
	s.report(s.name, err)
	s.last, s.flow = 2, exiting
}

func (s *shell) finish() int {
	if s.traps[sigExit] != "" {
		s.runTrap(sigExit)
	}
	return s.last
}

// subshell runs body in a copy of the shell.
func (s *shell) subshell(newGroup bool, body func(*shell), setup ...func(*Process)) *Process {
	sub := *s
	sub.variables, sub.functions, sub.options = maps.Clone(s.variables), maps.Clone(s.functions), maps.Clone(s.options)
	sub.traps, sub.shadowed, sub.jobs = map[signal]string{}, maps.Clone(s.shadowed), nil
	return s.fork(newGroup, func(child *Process) int {
		sub.Process = child
		body(&sub)
		return sub.finish()
	}, setup...)
}
