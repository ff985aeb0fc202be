package hoststate

import (
	"slices"
	"strings"

	"orchd/modules/abridge"
)

// clause is "VERB a, b", or empty without items.
func clause[T any](verb string, items []T) string {
	if len(items) == 0 {
		return ""
	}
	return verb + " " + abridge.Join(items, ", ")
}

// clauses joins those that are not empty.
func clauses(all ...string) string {
	return strings.Join(slices.DeleteFunc(all, func(text string) bool { return text == "" }), "; ")
}
