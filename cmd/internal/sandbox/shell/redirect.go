package shell

import (
	"fmt"
	"os"
	"regexp"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

var (
	descriptorFiles = map[string]string{"/dev/stdin": "0", "/dev/stdout": "1", "/dev/stderr": "2"}
	leadingTabs     = regexp.MustCompile(`(?m)^\t+`)
)

// redirected runs body with redirections, and then undoes them.
func (s *shell) redirected(redirects []*syntax.Redirect, body func()) {
	if len(redirects) > 0 {
		outer := s.files.clone()
		defer func() {
			s.files.release()
			s.files = outer
		}()
	}
	if err := s.redirect(redirects); err != nil {
		s.report(s.name, err)
		s.last = 2
	} else if !s.stopped() {
		body()
	}
}

func (s *shell) redirect(redirects []*syntax.Redirect) error {
	for _, r := range redirects {
		if s.stopped() {
			break
		}
		target, err := s.openRedirect(r)
		if err != nil {
			return err
		}
		fd := 1
		if r.N != nil {
			fd, _ = strconv.Atoi(r.N.Value) // The parser took only digits.
		} else if strings.HasPrefix(r.Op.String(), "<") {
			fd = 0
		}
		s.files.set(fd, target)
	}
	return nil
}

func (s *shell) openRedirect(r *syntax.Redirect) (*stream, error) {
	if r.Op == syntax.Hdoc || r.Op == syntax.DashHdoc {
		return newStream(strings.NewReader(s.hereDocument(r)), nil, nil), nil
	}
	name := s.literal(r.Word)
	if r.Op == syntax.DplIn || r.Op == syntax.DplOut {
		return s.duplicate(name)
	}
	if fd, ok := descriptorFiles[name]; ok {
		return s.duplicate(fd)
	}
	file, err := s.FS().Open(s.Abs(name), s.openFlags(r.Op), s.Masked(0o666))
	switch {
	case err != nil:
		return nil, fmt.Errorf("cannot open %s: %w", name, err)
	case r.Op == syntax.RdrIn:
		return newStream(file, nil, nil), nil
	}
	return newStream(file, file, nil), nil
}

func (s *shell) openFlags(op syntax.RedirOperator) int {
	switch {
	case op == syntax.RdrIn:
		return os.O_RDONLY
	case op == syntax.AppOut || op == syntax.RdrInOut:
		return os.O_RDWR | os.O_CREATE
	case op == syntax.RdrOut && s.options['C']:
		return os.O_WRONLY | os.O_CREATE | os.O_EXCL
	}
	return os.O_WRONLY | os.O_CREATE | os.O_TRUNC
}

// duplicate returns a descriptor's stream, or nil for "-".
func (s *shell) duplicate(name string) (*stream, error) {
	if name == "-" {
		return nil, nil
	}
	fd, err := strconv.Atoi(name)
	if err != nil || s.files[fd] == nil {
		return nil, fmt.Errorf("%s: Bad file descriptor", name)
	}
	return s.files[fd].hold(), nil
}

func (s *shell) hereDocument(r *syntax.Redirect) string {
	if r.Hdoc == nil {
		return ""
	}
	text := r.Hdoc.Lit()
	if delimiter := r.Word.Lit(); delimiter != "" && !strings.Contains(delimiter, `\`) {
		text = s.word(expand.Document, r.Hdoc)
	}
	if r.Op == syntax.DashHdoc {
		return leadingTabs.ReplaceAllString(text, "")
	}
	return text
}
