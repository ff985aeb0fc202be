package view

import (
	"strings"

	"github.com/charmbracelet/x/ansi"

	"orchd/engine/journal"
)

// A Style says how text is to look. The zero value is for files and pipes: no colour, and lines of any length.
type Style struct {
	// Width is the number of columns at which lines are broken.
	Width int
	Color bool
}

var (
	bold   = ansi.Style{}.Bold()
	faint  = ansi.Style{}.Faint()
	red    = ansi.Style{}.ForegroundColor(ansi.Red)
	green  = ansi.Style{}.ForegroundColor(ansi.Green)
	yellow = ansi.Style{}.ForegroundColor(ansi.Yellow)
)

func (s Style) paint(color ansi.Style, text string) string {
	if !s.Color || text == "" {
		return text
	}
	return color.Styled(text)
}

func colorOf(result journal.Result) ansi.Style {
	switch result {
	case journal.OK, journal.Changed:
		return green
	case journal.Failed, journal.Refused:
		return red
	case journal.Skipped:
		return faint
	}
	return yellow
}

// Wrap breaks the lines that are too long. What follows a break is indented further than the line's start.
func (s Style) Wrap(text string) string {
	if s.Width == 0 {
		return text
	}
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		margin := line[:len(line)-len(strings.TrimLeft(line, " |"))]
		lines[i] = strings.Join(s.fold(line, margin+"  "), "\n")
	}
	return strings.Join(lines, "\n")
}

// fold breaks a line only at spaces outside backquotes, so that a name, a path or a command can be copied whole.
func (s Style) fold(line, margin string) []string {
	if s.Width == 0 || ansi.StringWidth(line) <= s.Width {
		return []string{line}
	}
	words := unbreakable(line)
	rows := []string{words[0]}
	for _, word := range words[1:] {
		last := &rows[len(rows)-1]
		if word == "" || strings.Trim(*last, " |") == "" || ansi.StringWidth(*last+" "+word) <= s.Width {
			*last += " " + word
		} else {
			*last = strings.TrimRight(*last, " ")
			rows = append(rows, margin+word)
		}
	}
	return rows
}

func unbreakable(line string) (words []string) {
	for i, part := range strings.Split(line, "`") {
		split := strings.Split(part, " ")
		if i%2 == 1 {
			split = []string{part}
		}
		if i > 0 {
			words[len(words)-1], split = words[len(words)-1]+"`"+split[0], split[1:]
		}
		words = append(words, split...)
	}
	return words
}

// pad fills text with spaces, up to a width in columns.
func pad(text string, width int) string {
	return text + strings.Repeat(" ", max(0, width-ansi.StringWidth(text)))
}
