package view

import (
	"fmt"
	"strings"
	"time"
	"unicode"
)

// clean makes text from hosts safe to print: a script's control codes must not steer the terminal.
func clean(text string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case r == '\r':
			return -1
		case r != '\n' && r != '\t' && unicode.IsControl(r):
			return '\uFFFD'
		}
		return r
	}, text)
}

func indent(text, prefix string) string {
	return prefix + strings.ReplaceAll(strings.TrimRight(clean(text), "\n"), "\n", "\n"+prefix)
}

func firstLine(text string) string {
	line, _, _ := strings.Cut(clean(text), "\n")
	return line
}

// oneLine also does away with tabs, whose width nobody can tell.
func oneLine(text string) string { return strings.Join(strings.Fields(clean(text)), " ") }

func lastLines(text string, n int) string {
	lines := strings.Split(strings.TrimRight(text, "\n"), "\n")
	return strings.Join(lines[max(0, len(lines)-n):], "\n")
}

// Elapsed gives a duration with tenths of a second while they matter.
func Elapsed(d time.Duration) string {
	if d < time.Minute {
		return fmt.Sprintf("%.1fs", d.Seconds())
	}
	return d.Round(time.Second).String()
}

func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// some joins names, and counts those past the first dozen.
func some(names []string) string {
	const most = 12
	if len(names) <= most {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
}

// about drops the host's name from the start of a text that stands beside that name.
func about(host, text string) string { return strings.TrimPrefix(text, host+": ") }

func withNote(text, note string) string {
	if note == "" {
		return text
	}
	return text + ": " + note
}
