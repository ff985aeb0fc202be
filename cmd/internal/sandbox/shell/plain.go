package shell

import (
	"regexp"
	"strings"
	"sync"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/pattern"
	"mvdan.cc/sh/v3/syntax"
)

// plain returns the value of a word that is only text and quoted variables. Most words are,
// and package expand would cost a large sandbox much of its time.
func (s *shell) plain(parts []syntax.WordPart, quoted bool) (text string, ok bool) {
	for _, part := range parts {
		var piece string
		switch part := part.(type) {
		case *syntax.Lit:
			piece, ok = part.Value, !strings.ContainsAny(part.Value, "\\*?[{~\x00") || part.Value == "[" && len(parts) == 1
		case *syntax.SglQuoted:
			piece, ok = part.Value, true
		case *syntax.DblQuoted:
			piece, ok = s.plain(part.Parts, true)
		case *syntax.ParamExp:
			variable := s.Get(part.Param.Value)
			piece, ok = variable.Str, quoted && part.Short && variable.Set && variable.Kind == expand.String
		default:
			ok = false
		}
		if !ok {
			return "", false
		}
		text += piece
	}
	return text, true
}

// globs maps each pattern of a case to its *regexp.Regexp.
var globs sync.Map

// globMatches takes a malformed pattern as text.
func globMatches(glob, subject string) bool {
	if compiled, known := globs.Load(glob); known {
		return compiled.(*regexp.Regexp).MatchString(subject)
	}
	expr, err := pattern.Regexp(glob, pattern.EntireString)
	if err != nil {
		return glob == subject
	}
	compiled, err := regexp.Compile(expr)
	if err != nil {
		return false
	}
	globs.Store(glob, compiled)
	return compiled.MatchString(subject)
}
