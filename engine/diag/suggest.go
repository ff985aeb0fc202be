package diag

import (
	"fmt"
	"strings"

	"github.com/agext/levenshtein"
)

// Suggest returns `did you mean "x"?` for the known word nearest to word, or "" if none is near.
func Suggest(word string, known []string) string {
	typed := strings.ToLower(word)
	best, bestDistance := "", tolerance(typed)+1
	for _, candidate := range known {
		if candidate == word {
			continue
		}
		if d := distance(typed, strings.ToLower(candidate)); d < bestDistance {
			best, bestDistance = candidate, d
		}
	}
	if best == "" {
		return ""
	}
	return fmt.Sprintf("did you mean %q?", best)
}

// tolerance is how many edits still make a typo rather than another word.
func tolerance(word string) int {
	switch {
	case len(word) < 4:
		return 1
	case len(word) < 10:
		return 2
	}
	return 3
}

func distance(typed, candidate string) int {
	d := levenshtein.Distance(typed, candidate, nil)
	if len(typed) >= 3 && strings.HasPrefix(candidate, typed) {
		// An abbreviation is a match, though the worst one.
		return min(d, tolerance(typed))
	}
	return d
}
