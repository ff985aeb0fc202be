// Package abridge keeps lists in messages short.
package abridge

import (
	"fmt"
	"strings"
)

// Join joins the first few items, and counts the rest.
func Join[T any](items []T, separator string) string {
	const most = 5
	shown := make([]string, min(len(items), most))
	for i := range shown {
		shown[i] = fmt.Sprint(items[i])
	}
	text := strings.Join(shown, separator)
	if more := len(items) - most; more > 0 {
		text += fmt.Sprintf(" and %d more", more)
	}
	return text
}
