package view

import (
	"io"
	"regexp"
	"strings"

	"github.com/charmbracelet/x/ansi"
)

// Plain returns a writer that shows control codes as text, whichever name or output they came in. It must be given whole characters.
func Plain(w io.Writer) io.Writer { return Style{}.guard(w) }

// guard is Plain, but lets orchd's own colours pass if the style has any.
func (s Style) guard(w io.Writer) io.Writer { return guarded{w, s.Color} }

type guarded struct {
	w     io.Writer
	color bool
}

var ownColor = func() *regexp.Regexp {
	codes := []string{regexp.QuoteMeta(ansi.ResetStyle)}
	for _, color := range []ansi.Style{bold, faint, red, green, yellow} {
		codes = append(codes, regexp.QuoteMeta(color.String()))
	}
	return regexp.MustCompile(strings.Join(codes, "|"))
}()

func (g guarded) Write(p []byte) (int, error) {
	var out strings.Builder
	done := 0
	if g.color {
		for _, at := range ownColor.FindAllIndex(p, -1) {
			out.WriteString(clean(string(p[done:at[0]])))
			out.Write(p[at[0]:at[1]])
			done = at[1]
		}
	}
	if _, err := io.WriteString(g.w, out.String()+clean(string(p[done:]))); err != nil {
		return 0, err
	}
	return len(p), nil
}
