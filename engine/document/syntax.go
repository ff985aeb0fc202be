package document

import (
	"fmt"
	"reflect"
	"regexp"
	"strings"

	"gopkg.in/yaml.v3"

	"orchd/engine/diag"
)

const (
	quoteExpression = `put the whole value in quotes, as in "${{ a ? b : c }}"`
	retypeSpaces    = "replace it with an ordinary space, or delete it"
	falseSpace      = "a no-break or zero-width space follows the colon or the dash"
	// invisible holds the blanks that come along when text is copied from a web page.
	invisible = "\u00a0\u2007\u202f\u200b\u3000\ufeff"
)

var (
	slashComment       = regexp.MustCompile(`\A\s*(//)`)
	falseSeparator     = regexp.MustCompile(`^(-|[^\s:]+:)[` + invisible + `]`)
	libraryPrefix      = regexp.MustCompile(`^yaml: (line \d+: )?`)
	unquotedExpression = regexp.MustCompile(`(^|[:,\[-])\s*[^"'\s:,\[][^"':,\[]*\$\{\{|(^|[:,\[-])\s*\$\{\{`)
)

// syntaxFault explains an error of the YAML library.
func syntaxFault(name string, data []byte, decoder *yaml.Decoder, err error) diag.List {
	problem := libraryPrefix.ReplaceAllString(err.Error(), "")
	switch {
	case strings.HasPrefix(problem, "unknown anchor"):
		// The name is not repeated: it may be a password that starts with a star.
		return fault(mark(name, decoder, "event", "start_mark"), `if the "*" is part of the value, put the value in quotes`,
			"this alias has no anchor before it")
	case strings.HasPrefix(problem, "exceeded max depth"):
		return fault(mark(name, decoder, "parser", "problem_mark"), "", "%v", errTooDeep)
	}
	lines := strings.Split(string(data), "\n")
	pos, start := mark(name, decoder, "parser", "problem_mark"), mark(name, decoder, "parser", "context_mark")
	atEnd := pos.Line > len(lines) || pos.Line == len(lines) && lines[pos.Line-1] == ""
	if atEnd || strings.HasPrefix(problem, "could not find expected ':'") || strings.HasPrefix(problem, "found unexpected end") {
		pos = start // The library gave up far from what was left unfinished.
	}
	var line string
	if pos.Line >= 1 && pos.Line <= len(lines) {
		line = lines[pos.Line-1]
	}
	indent := line[:len(line)-len(strings.TrimLeft(line, " \t"))]
	if tab := strings.IndexByte(indent, '\t'); tab >= 0 && (strings.Contains(problem, "tab ") || strings.Contains(problem, "cannot start")) {
		pos.Column = tab + 1
		return fault(pos, "indent with spaces", "a tab is used for indentation")
	}
	// Without a true space after its colon, a key runs on into the next line.
	for i := min(pos.Line-1, len(lines)) - 1; i >= 0 && strings.HasPrefix(problem, "mapping values"); i-- {
		above := strings.TrimLeft(lines[i], " ")
		if falseSeparator.MatchString(above) {
			return fault(diag.Pos{File: name, Line: i + 1, Column: len(lines[i]) - len(above) + 1}, retypeSpaces, falseSpace)
		}
		if above != "" {
			break
		}
	}
	if comment := slashComment.FindSubmatchIndex(data); comment != nil && strings.HasPrefix(problem, "mapping values") {
		return fault(newCursor(name, data).seek(comment[2]), `start it with "#"`, `"//" starts no comment in YAML or JSON`)
	}
	return fault(pos, syntaxHint(problem, line, start), "invalid YAML: %s", problem)
}

func syntaxHint(problem, line string, start diag.Pos) string {
	switch {
	case strings.ContainsAny(line, invisible):
		return "this line holds a no-break or zero-width space; " + retypeSpaces
	case strings.Contains(problem, "escape"), strings.Contains(problem, "hexdecimal"):
		return `inside double quotes a backslash is written \\; or use single quotes`
	case unquotedExpression.MatchString(line):
		return quoteExpression
	case strings.HasPrefix(line, "```"):
		return "remove the Markdown fence"
	case strings.HasPrefix(strings.TrimSpace(line), "//"):
		return `a comment starts with "#"`
	case strings.Contains(line, "{%"):
		return `Jinja is not supported; an expression is written "${{ ... }}"`
	case strings.HasPrefix(problem, "mapping values are not allowed"):
		return `check the indentation, and put a value that holds ": " in quotes`
	case strings.HasPrefix(problem, "found unexpected end"):
		return "this quote is never closed"
	case strings.HasPrefix(problem, "did not find expected ','"):
		return fmt.Sprintf("the bracket was opened on line %d", start.Line)
	case strings.HasPrefix(problem, "could not find expected ':'"):
		return `a key is followed by a colon and a space`
	case strings.HasPrefix(problem, "did not find expected"):
		return "check the indentation and the quotes"
	case strings.Contains(problem, "cannot start any token"):
		return "put the value in quotes"
	}
	return ""
}

// mark reads a position out of the decoder. The library's errors have no column and often the
// wrong line, and it exports nothing better. The tests notice if a new version moves the fields.
func mark(name string, decoder *yaml.Decoder, path ...string) diag.Pos {
	v := reflect.ValueOf(decoder)
	for _, field := range append([]string{"parser"}, path...) {
		if v = reflect.Indirect(v).FieldByName(field); !v.IsValid() {
			return diag.Pos{File: name}
		}
	}
	return diag.Pos{File: name, Line: int(v.FieldByName("line").Int()) + 1, Column: int(v.FieldByName("column").Int()) + 1}
}
