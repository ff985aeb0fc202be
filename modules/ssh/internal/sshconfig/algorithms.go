package sshconfig

import (
	"slices"
	"strings"

	"orchd/modules/ssh/internal/pattern"
)

// Algorithms applies a list such as that of Ciphers, with its leading +, - or ^, to the defaults.
// Only the defaults and the optional algorithms can be chosen.
func Algorithms(list string, defaults, optional []string) []string {
	if list == "" {
		return defaults
	}
	patterns := strings.Split(strings.TrimLeft(list, "+-^"), ",")
	var named []string
	for _, p := range patterns {
		for _, name := range slices.Concat(defaults, optional) {
			if pattern.Match([]string{p}, name) && !slices.Contains(named, name) {
				named = append(named, name)
			}
		}
	}
	without := func(all, unwanted []string) []string {
		return slices.DeleteFunc(slices.Clone(all), func(name string) bool { return slices.Contains(unwanted, name) })
	}
	switch list[0] {
	case '+':
		return slices.Concat(defaults, without(named, defaults))
	case '-':
		return without(defaults, named)
	case '^':
		return slices.Concat(named, without(defaults, named))
	}
	return named
}
