// Package inventory picks, groups and orders hosts.
package inventory

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"orchd/engine/state"
)

const maxTargetDepth = 100

// A Target picks hosts, as Salt's compound matchers do. The zero value matches none.
type Target struct {
	text          string
	match         matcher
	names, groups []string
	usesGroups    bool
}

type matcher func(*state.Host) bool

// A TargetError is a fault in a target.
type TargetError struct {
	// Offset counts the characters of the target before the fault.
	Offset        int
	Summary, Hint string
}

func (e *TargetError) Error() string {
	text := fmt.Sprintf("%s (at character %d of the target)", e.Summary, e.Offset+1)
	if e.Hint != "" {
		text += "; " + e.Hint
	}
	return text
}

// ParseTarget reads matchers joined by not, and, or and parentheses. Its error is a *TargetError.
func ParseTarget(text string) (Target, error) {
	p := parser{tokens: tokenize(text), target: Target{text: text}}
	match, err := p.or(0)
	if err == nil && p.next().text != "" {
		err = p.unexpected()
	}
	if err != nil {
		fault, ok := errors.AsType[*TargetError](err)
		if !ok {
			fault = &TargetError{Summary: err.Error()}
		}
		fault.Offset = utf8.RuneCountInString(text[:p.next().offset])
		return Target{}, fault
	}
	p.target.match = match
	return p.target, nil
}

// Matches reports whether the target picks the host.
func (t Target) Matches(host *state.Host) bool { return t.match != nil && t.match(host) }

// Names returns the host names that the target spells out, so that a typo can be reported.
func (t Target) Names() []string { return t.names }

// Groups returns the group names that the target spells out.
func (t Target) Groups() []string { return t.groups }

// String returns the target as typed.
func (t Target) String() string { return t.text }

type token struct {
	text   string
	offset int
}

// tokenize splits text at spaces and at the parentheses around a word, but not at those that
// belong to a regular expression. The last token is empty.
func tokenize(text string) []token {
	var tokens []token
	for offset := 0; ; {
		rest := strings.TrimLeftFunc(text[offset:], unicode.IsSpace)
		offset = len(text) - len(rest)
		length := tokenLength(rest)
		tokens = append(tokens, token{rest[:length], offset})
		if length == 0 {
			return tokens
		}
		offset += length
	}
}

func tokenLength(text string) int {
	open, escaped, inClass := 0, false, false
	for i, r := range text {
		switch {
		case unicode.IsSpace(r):
			return i
		case escaped || r == '\\':
			escaped = !escaped
		case inClass || r == '[':
			inClass = r != ']'
		case r == '(' && (i == 0 || isOperator(text[:i])), r == ')' && open == 0:
			return max(i, 1)
		case r == '(':
			open++
		case r == ')':
			open--
		}
	}
	return len(text)
}

func isOperator(word string) bool { return word == "and" || word == "or" || word == "not" }

// A parser stops at the token that it finds fault with.
type parser struct {
	tokens []token
	target Target
}

func (p *parser) next() token { return p.tokens[0] }

func (p *parser) accept(text string) bool {
	if p.next().text != text {
		return false
	}
	p.tokens = p.tokens[1:]
	return true
}

func (p *parser) or(depth int) (matcher, error) {
	terms, err := p.joinedBy("or", p.and, depth)
	return func(h *state.Host) bool {
		return slices.ContainsFunc(terms, func(m matcher) bool { return m(h) })
	}, err
}

func (p *parser) and(depth int) (matcher, error) {
	terms, err := p.joinedBy("and", p.term, depth)
	return func(h *state.Host) bool {
		return !slices.ContainsFunc(terms, func(m matcher) bool { return !m(h) })
	}, err
}

func (p *parser) joinedBy(operator string, operand func(int) (matcher, error), depth int) ([]matcher, error) {
	var terms []matcher
	for more := true; more; more = p.accept(operator) {
		term, err := operand(depth)
		if err != nil {
			return nil, err
		}
		terms = append(terms, term)
	}
	return terms, nil
}

func (p *parser) term(depth int) (matcher, error) {
	switch word := p.next().text; {
	case depth > maxTargetDepth:
		return nil, fmt.Errorf("the target is nested deeper than the limit of %d levels", maxTargetDepth)
	case p.accept("not"):
		inner, err := p.term(depth + 1)
		return func(h *state.Host) bool { return !inner(h) }, err
	case p.accept("("):
		inner, err := p.or(depth + 1)
		if err == nil && !p.accept(")") {
			err = p.unexpected()
		}
		return inner, err
	case word == "":
		return nil, errors.New("a host name or a matcher is missing")
	case word == ")" || isOperator(word):
		return nil, fmt.Errorf("expected a host name or a matcher, found %q", word)
	default:
		match, err := p.target.parseMatcher(word)
		if err == nil {
			p.accept(word)
		}
		return match, err
	}
}

// unexpected describes what follows a complete expression.
func (p *parser) unexpected() error {
	word := p.next().text
	switch word {
	case "":
		return errors.New(`a ")" is missing`)
	case ")":
		return errors.New(`this ")" closes nothing`)
	}
	return &TargetError{
		Summary: fmt.Sprintf(`expected "and" or "or", found %q`, word),
		Hint:    `join matchers with "and", "and not" or "or", in lower case; a list is written L@a,b`,
	}
}
