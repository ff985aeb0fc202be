package shell

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

func (s *shell) stmts(list []*syntax.Stmt) {
	for _, stmt := range list {
		s.stmt(stmt)
	}
}

func (s *shell) stmt(stmt *syntax.Stmt) {
	switch {
	case s.stopped() || s.options['n']:
		return
	case stmt.Background:
		s.background(stmt)
	default:
		s.foreground(stmt, false)
	}
	s.runPendingTraps()
}

// foreground runs a statement. If it is the last that this process runs, a program takes the process over.
func (s *shell) foreground(stmt *syntax.Stmt, final bool) {
	if s.depth++; s.depth > maxDepth {
		s.abort(Failf(2, "nested too deeply"))
	}
	defer func() { s.depth-- }()
	if stmt.Negated {
		plain := *stmt
		plain.Negated = false
		if passed := s.passes(func() { s.foreground(&plain, false) }); !s.stopped() {
			s.last = statusOf(!passed)
		}
		return
	}
	if call, ok := stmt.Cmd.(*syntax.CallExpr); ok {
		s.simple(call, stmt.Redirs, final)
	} else {
		s.redirected(stmt.Redirs, func() { s.compound(stmt.Cmd) })
	}
	if s.last != 0 && s.options['e'] && !s.tested && s.flow == proceed && failsByItself(stmt.Cmd) {
		s.flow = exiting
	}
}

// failsByItself is false for the commands whose parts have already answered to -e.
func failsByItself(cmd syntax.Command) bool {
	switch cmd := cmd.(type) {
	case *syntax.BinaryCmd:
		return cmd.Op == syntax.Pipe
	case *syntax.CallExpr, *syntax.Subshell, nil:
		return true
	}
	return false
}

func statusOf(success bool) int {
	if success {
		return 0
	}
	return 1
}

// passes runs a condition.
func (s *shell) passes(condition func()) bool {
	outer := s.tested
	s.tested = true
	condition()
	s.tested = outer
	return s.last == 0
}

func (s *shell) background(stmt *syntax.Stmt) {
	job := s.subshell(s.options['m'], func(sub *shell) { sub.foreground(stmt, true) },
		connect(0, newStream(strings.NewReader(""), nil, nil)))
	s.jobs, s.lastJob, s.last = append(s.jobs, job), job.pid, 0
}

// connect hands a stream over to a new process.
func connect(fd int, to *stream) func(*Process) {
	return func(p *Process) { p.files.set(fd, to) }
}

func (s *shell) compound(cmd syntax.Command) {
	switch cmd := cmd.(type) {
	case nil:
		s.last = 0
	case *syntax.Block:
		s.stmts(cmd.Stmts)
	case *syntax.Subshell:
		s.last = s.await(s.subshell(false, func(sub *shell) { sub.stmts(cmd.Stmts) }))
	case *syntax.BinaryCmd:
		s.binary(cmd)
	case *syntax.IfClause:
		s.ifClause(cmd)
	case *syntax.WhileClause:
		s.loop(cmd.Do, func() bool { return s.passes(func() { s.stmts(cmd.Cond) }) != cmd.Until })
	case *syntax.ForClause:
		s.forClause(cmd)
	case *syntax.CaseClause:
		s.caseClause(cmd)
	case *syntax.FuncDecl:
		s.functions[cmd.Name.Value], s.last = cmd.Body, 0
	default:
		s.abort(Failf(2, "%s: not POSIX sh", cmd.Pos()))
	}
}

func (s *shell) binary(cmd *syntax.BinaryCmd) {
	if cmd.Op != syntax.Pipe {
		if s.passes(func() { s.stmt(cmd.X) }) == (cmd.Op == syntax.AndStmt) {
			s.stmt(cmd.Y)
		}
		return
	}
	reader, writer := newPipe()
	left := s.subshell(false, func(sub *shell) { sub.foreground(cmd.X, true) }, connect(1, writer))
	right := s.subshell(false, func(sub *shell) { sub.foreground(cmd.Y, true) }, connect(0, reader))
	s.await(left)
	s.last = s.await(right)
}

func (s *shell) ifClause(clause *syntax.IfClause) {
	for ; clause != nil; clause = clause.Else {
		if len(clause.Cond) == 0 || s.passes(func() { s.stmts(clause.Cond) }) {
			s.stmts(clause.Then)
			return
		}
	}
	if !s.stopped() {
		s.last = 0
	}
}

func (s *shell) loop(body []*syntax.Stmt, next func() bool) {
	s.loops++
	defer func() { s.loops-- }()
	status := 0
	for again := true; again && !s.stopped(); {
		if again = next(); again {
			s.stmts(body)
			status = s.last
		}
		if s.flow == breaking || s.flow == continuing {
			if s.levels--; s.levels == 0 {
				again, s.flow = s.flow == continuing, proceed
			}
		}
	}
	if !s.stopped() {
		s.last = status
	}
}

func (s *shell) forClause(clause *syntax.ForClause) {
	words, ok := clause.Loop.(*syntax.WordIter)
	if !ok {
		s.abort(Failf(2, "%s: not POSIX sh", clause.Pos()))
		return
	}
	items := s.params
	if words.InPos.IsValid() {
		items = s.fields(words.Items)
	}
	s.loop(clause.Do, func() bool {
		if len(items) == 0 {
			return false
		}
		s.assign(words.Name.Value, items[0])
		items = items[1:]
		return true
	})
}

func (s *shell) caseClause(clause *syntax.CaseClause) {
	subject := s.literal(clause.Word)
	matches := func(word *syntax.Word) bool { return globMatches(s.word(expand.Pattern, word), subject) }
	for _, item := range clause.Items {
		if slices.ContainsFunc(item.Patterns, matches) {
			if s.stmts(item.Stmts); len(item.Stmts) > 0 {
				return
			}
			break
		}
	}
	if !s.stopped() {
		s.last = 0
	}
}
