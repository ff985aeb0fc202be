package cli

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/term"

	"orchd/cmd/orchd/internal/view"
)

func isTerminal(w io.Writer) bool {
	file, ok := w.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

func wantsColor(w io.Writer) bool {
	return isTerminal(w) && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"
}

// Attended reports whether somebody is there to read a question and answer it.
func (a *app) Attended() bool { return isTerminal(a.stdin) && isTerminal(a.stderr) }

// ask puts a yes-or-no question. Anything but yes is no.
func (a *app) ask(ctx context.Context, question string) bool {
	fmt.Fprintf(view.Plain(a.stderr), "%s [y/N] ", question)
	answers := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(a.stdin).ReadString('\n')
		answers <- strings.ToLower(strings.TrimSpace(line))
	}()
	select {
	case answer := <-answers:
		return answer == "y" || answer == "yes"
	case <-ctx.Done():
		fmt.Fprintln(a.stderr)
		return false
	}
}

// askSecret asks for a passphrase or a password.
func (a *app) askSecret(ctx context.Context, question string) (string, error) {
	fd := int(a.stdin.Fd())
	// An interrupt must not leave the terminal without its echo.
	if modes, err := term.GetState(fd); err == nil {
		defer context.AfterFunc(ctx, func() { _ = term.Restore(fd, modes) })()
	}
	done := a.standBack()
	defer done()
	defer context.AfterFunc(ctx, done)()
	fmt.Fprint(a.stderr, strings.TrimSpace(question), " ")
	defer fmt.Fprintln(a.stderr)
	secret, err := term.ReadPassword(fd)
	return string(secret), err
}
