package ssh

import "strings"

// Quote makes text one word of a POSIX shell. No shell word can hold a NUL byte.
func Quote(text string) string {
	return "'" + strings.ReplaceAll(text, "'", `'"'"'`) + "'"
}

// QuoteAll makes each of the texts one word of a command.
func QuoteAll(texts []string) string {
	words := make([]string, len(texts))
	for i, text := range texts {
		words[i] = Quote(text)
	}
	return strings.Join(words, " ")
}
