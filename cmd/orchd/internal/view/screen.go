package view

import (
	"io"
	"strings"
	"sync"

	"github.com/charmbracelet/x/ansi"
)

// A Screen keeps a footer below all that is written to a terminal. It sets no mode and never hides
// the cursor, so the terminal is sound however orchd ends. It is safe for concurrent use.
type Screen struct {
	out  io.Writer
	size func() (width, height int)

	mu sync.Mutex
	// footer is what is wanted, and drawn what is on the terminal, just above the cursor.
	footer, drawn []string
	// held is the lines that wait for the next drawing, or for a question to be answered.
	held   strings.Builder
	asking bool
}

// NewScreen draws on out. size returns zeros while the terminal is not this process's to draw on.
func NewScreen(out io.Writer, size func() (width, height int)) *Screen {
	return &Screen{out: out, size: size}
}

// A backlog takes whole lines that are there to stay. They are printed before anything else is.
type backlog struct{ screen *Screen }

func (b backlog) Write(p []byte) (int, error) {
	b.screen.mu.Lock()
	defer b.screen.mu.Unlock()
	return b.screen.held.Write(p)
}

func (s *Screen) takeHeld() string {
	if s.asking {
		return ""
	}
	defer s.held.Reset()
	return s.held.String()
}

// show prints the backlog, and replaces the footer.
func (s *Screen) show(footer []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.footer = footer
	// One write, so that the footer does not flicker.
	s.send(s.erase() + s.takeHeld() + s.draw())
}

// Above returns a writer for another stream to the same terminal. It must be given whole lines.
func (s *Screen) Above(w io.Writer) io.Writer { return above{s, w} }

type above struct {
	screen *Screen
	w      io.Writer
}

func (a above) Write(p []byte) (int, error) {
	s := a.screen
	s.mu.Lock()
	defer s.mu.Unlock()
	s.send(s.erase() + s.takeHeld())
	defer func() { s.send(s.draw()) }()
	return a.w.Write(p)
}

// StandBack clears the footer and holds back the run's lines, until done is called.
func (s *Screen) StandBack() (done func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.send(s.erase() + s.takeHeld())
	s.asking = true
	return sync.OnceFunc(func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.asking = false
		s.send(s.takeHeld() + s.draw())
	})
}

// Forget leaves the footer where it is, since another program has written below it.
func (s *Screen) Forget() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.drawn = nil
}

func (s *Screen) erase() string {
	drawn := s.drawn
	s.drawn = nil
	width, _ := s.size()
	if len(drawn) == 0 || width == 0 {
		return ""
	}
	rows := 0
	for _, line := range drawn {
		// A terminal that was made narrower has folded the line.
		rows += max(1, (ansi.StringWidth(line)+width-1)/width)
	}
	// Erasing from the second row keeps tmux from saving a footer at the very top into its history.
	return "\r" + ansi.CursorUp(rows) + ansi.EraseLineRight + "\n" + ansi.EraseScreenBelow + ansi.CursorUp(1)
}

func (s *Screen) draw() string {
	width, height := s.size()
	if s.asking || len(s.footer) == 0 || width == 0 || height < 2 {
		return ""
	}
	for _, line := range s.footer[:min(len(s.footer), height-1)] {
		s.drawn = append(s.drawn, ansi.Truncate(line, width-1, "..."))
	}
	return strings.Join(s.drawn, "\n") + "\n"
}

func (s *Screen) send(text string) {
	if text != "" {
		_, _ = io.WriteString(s.out, text) // a terminal that has gone away must not disturb the run
	}
}
