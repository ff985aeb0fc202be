// Package pattern matches the host patterns of ssh_config and known_hosts.
package pattern

import (
	"slices"
	"strings"
)

// Literal reports whether each pattern matches only itself.
func Literal(patterns []string) bool {
	return !slices.ContainsFunc(patterns, func(p string) bool { return strings.ContainsAny(p, "*?!") })
}

// Match reports whether a pattern matches one of a host's names, and no negated pattern does.
func Match(patterns []string, names ...string) bool {
	matched := false
	for _, p := range patterns {
		p, negated := strings.CutPrefix(p, "!")
		if slices.ContainsFunc(names, func(name string) bool { return glob(p, name) }) {
			if negated {
				return false
			}
			matched = true
		}
	}
	return matched
}

// glob knows only * and ?. path.Match would take "[host]:port" for a character class.
func glob(pattern, name string) bool {
	p, n, star, resume := 0, 0, -1, 0
	for n < len(name) {
		switch {
		case p < len(pattern) && pattern[p] == '*':
			star, resume = p, n
			p++
		case p < len(pattern) && (pattern[p] == '?' || pattern[p] == name[n]):
			p++
			n++
		case star >= 0:
			resume++
			p, n = star+1, resume
		default:
			return false
		}
	}
	return strings.Trim(pattern[p:], "*") == ""
}
