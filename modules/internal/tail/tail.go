// Package tail cuts output without cutting a secret in two, since half of one cannot be masked.
package tail

import "strings"

// longLine is the length from which a line is too much to lose.
const longLine = 1024

// Of returns at most the last limit bytes of text, less the first line, which may be the end of one.
// A long line, such as a progress bar's, loses only what precedes its first carriage return, or else its first space.
func Of(text string, limit int) string {
	text = text[max(0, len(text)-limit):]
	first, rest, _ := strings.Cut(text, "\n")
	if len(first) < longLine {
		return rest
	}
	for _, separator := range []string{"\r", " "} {
		if i := strings.Index(strings.TrimRight(first, "\r "), separator); i >= 0 {
			return text[i+1:]
		}
	}
	return rest
}
