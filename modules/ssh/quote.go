package ssh

import "strings"

// Quote makes text one word of a POSIX shell. No shell word can hold a NUL byte.
func Quote(text string) string {
	return "'" + strings.ReplaceAll(text, "'", `'"'"'`) + "'"
}
