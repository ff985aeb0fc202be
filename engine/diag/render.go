package diag

import (
	"bytes"
	"fmt"
	"io"
	"strconv"
	"strings"
	"unicode"
)

const (
	maxRendered  = 50
	snippetWidth = 100
)

// Render writes the diagnostics for a person, each with its source line and a caret.
// Where source is nil or returns nil, there is no snippet.
func (l List) Render(w io.Writer, source func(file string) []byte) {
	all := l.tidy()
	files := map[string][][]byte{}
	var out strings.Builder
	for _, d := range all[:min(len(all), maxRendered)] {
		lines, read := files[d.Pos.File]
		if !read && source != nil && d.Pos.Line > 0 {
			lines = bytes.Split(source(d.Pos.File), []byte("\n"))
			files[d.Pos.File] = lines
		}
		fmt.Fprintln(&out, d.heading())
		if d.Pos.Line > 0 && d.Pos.Line <= len(lines) {
			out.WriteString(snippet(string(lines[d.Pos.Line-1]), d.Pos))
		}
		if d.Hint != "" {
			fmt.Fprintf(&out, "  %s\n", d.Hint)
		}
	}
	if rest := len(all) - maxRendered; rest > 0 {
		fmt.Fprintf(&out, "and %d more\n", rest)
	}
	_, _ = io.WriteString(w, out.String()) // There is nowhere left to report a failure to.
}

func snippet(line string, pos Pos) string {
	if strings.TrimSpace(line) == "" {
		return ""
	}
	text, caret := window([]rune(strings.Map(printable, line)), max(pos.Column-1, 0))
	number := strconv.Itoa(pos.Line)
	out := fmt.Sprintf("  %s | %s\n", number, text)
	if pos.Column > 0 {
		out += fmt.Sprintf("  %*s | %*s^\n", len(number), "", caret, "")
	}
	return out
}

// window cuts a long line down to the part around the caret, and says where the caret is then.
func window(line []rune, caret int) (string, int) {
	caret = min(caret, len(line))
	start := max(0, min(caret-snippetWidth/2, len(line)-snippetWidth))
	end := min(len(line), start+snippetWidth)
	text, caret := string(line[start:end]), caret-start
	if start > 0 {
		text, caret = "..."+text, caret+len("...")
	}
	if end < len(line) {
		text += "..."
	}
	return text, caret
}

// printable keeps tabs from moving the caret, and escape sequences from reaching the terminal.
func printable(r rune) rune {
	if unicode.IsControl(r) {
		return ' '
	}
	return r
}
