package ssh

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
)

// sudoPrompt is what sudo is told to print when it wants the password.
const sudoPrompt = "orchd-password:"

var (
	errWrongPassword = errors.New("sudo refused the password")
	errNoPassword    = errors.New("sudo wants a password")
)

type sudoMode int

const (
	sudoUnlessRoot sudoMode = iota
	sudoAlways
	sudoNever
)

func sudoModeOf(sudo *bool) sudoMode {
	switch {
	case sudo == nil:
		return sudoUnlessRoot
	case *sudo:
		return sudoAlways
	}
	return sudoNever
}

func (m sudoMode) appliesTo(user string) bool {
	return m == sudoAlways || m == sudoUnlessRoot && user != "root"
}

// passwords finds sudo passwords. The operator is asked once for each user name.
type passwords struct {
	prompt func(question string) (string, error)
	typed  memo[string, typedPassword]
	trials memo[passwordSource, *trial]
}

type typedPassword struct {
	text string
	err  error
}

func (p *passwords) available(file string) bool { return file != "" || p.prompt != nil }

func (p *passwords) get(user, file string) (string, error) {
	if file != "" {
		content, err := os.ReadFile(file)
		if err != nil {
			return "", fmt.Errorf("read the sudo password: %w", err)
		}
		line, _, _ := strings.Cut(strings.TrimPrefix(string(content), "\ufeff"), "\n")
		return strings.TrimSuffix(line, "\r"), nil
	}
	typed := p.typed.get(user, func() typedPassword {
		text, err := p.prompt(fmt.Sprintf("sudo password for %s: ", user))
		return typedPassword{text, err}
	})
	return typed.text, typed.err
}

// A promptWatcher reads a starting shell's standard error, and reports each prompt of sudo.
type promptWatcher struct {
	lastWords
	prompts chan struct{}
	pending []byte
}

func (w *promptWatcher) Write(p []byte) (int, error) {
	w.pending = append(w.pending, p...)
	if i := bytes.LastIndex(w.pending, []byte(sudoPrompt)); i >= 0 {
		w.pending = w.pending[i+len(sudoPrompt):]
		select {
		case w.prompts <- struct{}{}:
		default:
		}
	}
	w.pending = w.pending[max(0, len(w.pending)-len(sudoPrompt)):]
	return w.lastWords.Write(p)
}

// deniesCommand reports whether sudo or sudo-rs has taken the password, but does not let the user run sh.
func deniesCommand(complaint string) bool {
	return slices.ContainsFunc([]string{"sudoers", "not allowed", "may not run", "afraid I can't"},
		func(words string) bool { return strings.Contains(complaint, words) })
}

// adviseOnSudo says what to do about sudo's complaint.
func adviseOnSudo(complaint string) string {
	switch {
	case strings.Contains(complaint, "must have a tty"):
		return "; sudo wants a terminal: set `Defaults:USER !requiretty` in sudoers"
	case strings.Contains(complaint, "password is required"), strings.Contains(complaint, "authentication is required"),
		strings.Contains(complaint, "sudo-rs: PAM error"):
		return "; set ssh.sudo_password_file, run orchd on a terminal, or allow NOPASSWD in sudoers"
	case strings.Contains(complaint, "not found"):
		return "; install sudo, log in as root, or set ssh.sudo to false"
	}
	return ""
}

// ReadFrom spares each open session the large buffer of io.Copy.
func (w *promptWatcher) ReadFrom(r io.Reader) (int64, error) {
	return io.CopyBuffer(struct{ io.Writer }{w}, r, make([]byte, 512))
}
