// Package expr evaluates the CEL expressions that orchestration files hold inside ${{ }}.
package expr

import (
	"errors"
	"strings"
)

const (
	opening = "${{"
	closing = "}}"
)

// A piece is a run of literal text, or the source of one expression.
type piece struct {
	text       string
	expression bool
}

var (
	errUnclosed = errors.New("${{ has no matching }}")
	errEmpty    = errors.New("${{ }} holds no expression")
)

// A splitError is a fault of the ${{ at an offset.
type splitError struct {
	error
	offset int
}

func (e splitError) Unwrap() error { return e.error }

// split cuts a scalar into literal text and expressions. $${{ stands for a literal ${{.
func split(text string) ([]piece, error) {
	length := len(text)
	var pieces []piece
	var literal strings.Builder
	flush := func() {
		if literal.Len() > 0 {
			pieces = append(pieces, piece{text: literal.String()})
			literal.Reset()
		}
	}
	for {
		before, after, found := strings.Cut(text, opening)
		literal.WriteString(before)
		if !found {
			flush()
			return pieces, nil
		}
		if strings.HasSuffix(before, "$") {
			literal.WriteString("{{")
			text = after
			continue
		}
		end, offset := expressionEnd(after), length-len(after)-len(opening)
		if end < 0 {
			return nil, splitError{errUnclosed, offset}
		}
		source := strings.TrimSpace(after[:end])
		if source == "" {
			return nil, splitError{errEmpty, offset}
		}
		flush()
		pieces = append(pieces, piece{text: source, expression: true})
		text = after[end+len(closing):]
	}
}

// expressionEnd finds the }} that is part of no string, comment or map. It returns -1 if there is none.
func expressionEnd(text string) int {
	depth := 0
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '\'' || c == '"':
			i = stringEnd(text, i)
		case strings.HasPrefix(text[i:], "//") && strings.Contains(text[i:], "\n"):
			i += strings.IndexByte(text[i:], '\n')
		case c == '{':
			depth++
		case c == '}' && depth > 0:
			depth--
		case strings.HasPrefix(text[i:], closing):
			return i
		}
	}
	return -1
}

// stringEnd returns the index of the last byte of the CEL string whose first quote is at start.
func stringEnd(text string, start int) int {
	quote := text[start : start+1]
	if triple := strings.Repeat(quote, 3); strings.HasPrefix(text[start:], triple) {
		quote = triple
	}
	raw := start > 0 && (text[start-1] == 'r' || text[start-1] == 'R')
	for i := start + len(quote); i < len(text); i++ {
		if text[i] == '\\' && !raw {
			i++
		} else if strings.HasPrefix(text[i:], quote) {
			return i + len(quote) - 1
		}
	}
	return len(text)
}
