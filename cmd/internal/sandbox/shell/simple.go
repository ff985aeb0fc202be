package shell

import (
	"fmt"
	"maps"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

// simple runs a simple command: assignments, words and redirections.
func (s *shell) simple(call *syntax.CallExpr, redirects []*syntax.Redirect, final bool) {
	s.substituted = 0
	argv := s.arguments(call.Args)
	if len(argv) == 0 {
		for _, assignment := range call.Assigns {
			s.assign(assignment.Name.Value, s.literal(assignment.Value))
		}
		s.redirected(redirects, func() { s.last = s.substituted })
		return
	}
	if len(call.Assigns) > 0 {
		defer s.exportFor(call.Assigns)()
	}
	if s.options['x'] {
		fmt.Fprintln(s.Stderr(), "+", strings.Join(argv, " "))
	}
	run := func() { s.call(argv, final) }
	if argv[0] != "exec" && !final {
		s.redirected(redirects, run)
		return
	}
	// These redirections are never undone, so the streams that they replace are let go at once.
	if err := s.redirect(redirects); err != nil {
		s.abort(err)
	} else if !s.stopped() {
		run()
	}
}

// arguments expands a command's words. The assignments given to export and its like are not split.
func (s *shell) arguments(words []*syntax.Word) (argv []string) {
	if len(words) == 0 {
		return nil
	}
	if name := words[0].Lit(); name != "export" && name != "readonly" && name != "local" {
		return s.fields(words)
	}
	for _, word := range words {
		if start, ok := word.Parts[0].(*syntax.Lit); ok && strings.Contains(start.Value, "=") {
			argv = append(argv, s.literal(word))
		} else {
			argv = append(argv, s.fields([]*syntax.Word{word})...)
		}
	}
	return argv
}

// exportFor sets variables for one command.
func (s *shell) exportFor(assignments []*syntax.Assign) (restore func()) {
	before := map[string]expand.Variable{}
	for _, assignment := range assignments {
		name := assignment.Name.Value
		if _, saved := before[name]; !saved {
			before[name] = s.variables[name]
		}
		s.variables[name] = exported(s.literal(assignment.Value))
	}
	return func() { maps.Copy(s.variables, before) }
}

func (s *shell) call(argv []string, final bool) {
	if body := s.functions[argv[0]]; body != nil {
		s.callFunction(body, argv[1:])
	} else {
		s.callCommand(argv, final)
	}
}

func (s *shell) callCommand(argv []string, final bool) {
	if builtin := s.builtin(argv[0]); builtin != nil {
		s.last = s.report(argv[0], builtin(argv[1:]))
		return
	}
	s.exportEnv()
	if final {
		s.last = s.exec(argv)
		return
	}
	s.last = s.await(s.fork(false, func(child *Process) int { return child.exec(argv) }))
}

func (s *shell) callFunction(body *syntax.Stmt, args []string) {
	params, shadowed := s.params, s.shadowed
	s.params, s.shadowed = args, map[string]expand.Variable{}
	s.stmt(body)
	maps.Copy(s.variables, s.shadowed)
	s.params, s.shadowed = params, shadowed
	if s.flow == returning {
		s.flow = proceed
	}
}
