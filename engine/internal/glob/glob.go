// Package glob matches text against shell patterns. Unlike in path.Match, a star matches slashes too.
package glob

import (
	"fmt"
	"regexp"
	"strings"
)

var element = regexp.MustCompile(`(?s)\[[!^]?[^\]]+\]|.`)

// IsLiteral reports whether the pattern matches only itself.
func IsLiteral(pattern string) bool { return !strings.ContainsAny(pattern, "*?[") }

// Compile turns a pattern of *, ?, [abc] and [!abc] into an expression for the whole text.
func Compile(pattern string) (*regexp.Regexp, error) {
	expression := element.ReplaceAllStringFunc(pattern, func(part string) string {
		switch {
		case part == "*":
			return ".*"
		case part == "?":
			return "."
		case strings.HasPrefix(part, "[!"):
			return "[^" + part[len("[!"):]
		case strings.HasPrefix(part, "["):
			return part
		}
		return regexp.QuoteMeta(part)
	})
	compiled, err := regexp.Compile("(?s)^" + expression + "$")
	if err != nil {
		return nil, fmt.Errorf("%q is not a valid pattern; check its brackets", pattern)
	}
	return compiled, nil
}
