package cli

import (
	"io"
	"os"
	"os/signal"
	"syscall"

	"golang.org/x/sys/unix"
	"golang.org/x/term"

	"orchd/cmd/orchd/internal/view"
)

// newScreen returns nil unless out is a terminal that can move its cursor.
func newScreen(out *os.File) *view.Screen {
	if !isTerminal(out) || os.Getenv("TERM") == "dumb" {
		return nil
	}
	screen := view.NewScreen(out, func() (width, height int) {
		// A job in the background must not draw over the shell.
		if owner, err := unix.IoctlGetInt(int(out.Fd()), unix.TIOCGPGRP); err == nil && owner != syscall.Getpgrp() {
			return 0, 0
		}
		return sizeOf(out)
	})
	continued := make(chan os.Signal, 1)
	signal.Notify(continued, syscall.SIGCONT)
	go func() {
		for range continued {
			screen.Forget()
		}
	}()
	return screen
}

// sizeOf returns zeros for what is no terminal.
func sizeOf(w io.Writer) (width, height int) {
	if file, ok := w.(*os.File); ok {
		width, height, _ = term.GetSize(int(file.Fd()))
	}
	return max(0, width), max(0, height)
}

func styleOf(w io.Writer) view.Style {
	width, _ := sizeOf(w)
	return view.Style{Width: width, Color: wantsColor(w)}
}

// A wrapped writer fits its text to the terminal, if it is one. It must be given whole lines.
type wrapped struct{ w io.Writer }

func (w wrapped) Write(p []byte) (int, error) {
	if _, err := io.WriteString(w.w, styleOf(w.w).Wrap(string(p))); err != nil {
		return 0, err
	}
	return len(p), nil
}

// messages is standard error, for whole lines that may come while the live view is shown.
func (a *app) messages() io.Writer {
	if a.screen == nil || !isTerminal(a.stderr) {
		return wrapped{a.stderr}
	}
	return a.screen.Above(wrapped{a.stderr})
}

// standBack keeps the live view out of the way until done is called.
func (a *app) standBack() (done func()) {
	if a.screen == nil {
		return func() {}
	}
	return a.screen.StandBack()
}
