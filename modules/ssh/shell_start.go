package ssh

import (
	"bufio"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"golang.org/x/crypto/ssh"
)

const (
	// startCommand means the same to sh, csh and fish. What start-up files print comes before readyMark.
	startCommand = "sh -c 'echo " + readyMark + "; exec sh'"
	readyMark    = "orchd-ready"
	// startTimeout is generous because sudo can wait long for a name server.
	startTimeout = time.Minute
)

// A startError is a shell that ended before it was ready.
type startError struct{ complaint string }

func (e *startError) Error() string { return e.complaint }

// shell returns a shell that has proved fit and told its boot ID. The caller must release it.
func (h *Host) shell(ctx context.Context) (*shell, error) {
	s, err := h.anyShell(ctx)
	if err != nil || s.introduced {
		return s, err
	}
	if _, err = s.send(ctx, request{function: ":"}, nil); err == nil {
		return s, nil
	}
	s.release()
	switch {
	case ctx.Err() != nil:
		return nil, h.fail(ErrUnreachable, ctx.Err())
	case errors.Is(err, ErrLogin):
		return nil, err
	}
	return nil, h.fail(ErrUnreachable, fmt.Errorf("the connection ended before a shell was ready: %w", s.explain(io.EOF)))
}

// anyShell returns an idle shell, or starts one. The caller must release it.
func (h *Host) anyShell(ctx context.Context) (*shell, error) {
	c, err := h.connect(ctx)
	if err != nil {
		return nil, err
	}
	if s := c.takeIdleShell(); s != nil {
		return s, nil
	}
	s, err := c.startShell(ctx)
	if _, full := errors.AsType[*ssh.OpenChannelError](err); full {
		// The server's MaxSessions is reached, so this shell gets a connection to itself.
		c.release()
		if c, err = h.dial(ctx, true); err != nil {
			return nil, err
		}
		s, err = c.startShell(ctx)
	}
	if err == nil {
		return s, nil
	}
	defer c.release()
	switch {
	case ctx.Err() != nil:
		return nil, h.fail(ErrUnreachable, ctx.Err())
	case errors.Is(err, io.EOF) || c.ctx.Err() != nil:
		c.close()
		return nil, h.fail(ErrUnreachable, fmt.Errorf("the connection ended before a shell was ready: %w", c.explain(err)))
	}
	return nil, h.fail(ErrLogin, err)
}

func (c *connection) startShell(ctx context.Context) (*shell, error) {
	h := c.host
	if !h.sudo.appliesTo(c.user) {
		return c.startAs(ctx, startCommand)
	}
	if h.sudoRefused.Load() {
		return nil, errWrongPassword // Trying it again could lock the account.
	}
	if !h.sudoAsks.Load() && !h.pool.passwords.expected(ctx, c) {
		// The complaint of `sudo -n` may be in any language, so any failure leads to the second try.
		s, err := c.startAs(ctx, "sudo -n "+startCommand)
		failure, failed := errors.AsType[*startError](err)
		if !failed {
			return s, err
		}
		if !h.pool.passwords.available(h.login.SudoPasswordFile) {
			return nil, fmt.Errorf("%w%s", err, adviseOnSudo(failure.complaint))
		}
	}
	s, err := h.pool.passwords.try(ctx, c, func() (*shell, error) {
		return c.startAs(ctx, "sudo -S -p "+sudoPrompt+" "+startCommand)
	})
	if failure, failed := errors.AsType[*startError](err); failed {
		return nil, fmt.Errorf("%w%s", err, adviseOnSudo(failure.complaint))
	}
	if errors.Is(err, errWrongPassword) {
		h.sudoRefused.Store(true)
	}
	return s, err
}

func (c *connection) startAs(ctx context.Context, command string) (*shell, error) {
	session, err := interruptibly(ctx, c.client.NewSession, func(s *ssh.Session) { _ = s.Close() })
	if err != nil {
		if _, refused := errors.AsType[*ssh.OpenChannelError](err); !refused && ctx.Err() == nil {
			c.close()
		}
		return nil, err
	}
	s := &shell{connection: c, session: session, id: "shell-" + rand.Text()}
	stderr := &promptWatcher{prompts: make(chan struct{}, 1)}
	session.Stderr = stderr
	stdin, inErr := session.StdinPipe()
	stdout, outErr := session.StdoutPipe()
	if err = errors.Join(inErr, outErr); err == nil {
		s.stdin, s.stdout = stdin, bufio.NewReader(stdout)
		ready := make(chan error, 1)
		go func() { ready <- s.launch(command, stderr) }()
		err = s.awaitReady(ctx, ready, stderr)
	}
	if err != nil {
		s.hangUp()
		return nil, err
	}
	return s, nil
}

// awaitReady answers sudo's prompt meanwhile.
func (s *shell) awaitReady(ctx context.Context, ready <-chan error, stderr *promptWatcher) error {
	for answered := false; ; answered = true {
		select {
		case err := <-ready:
			if failure, failed := errors.AsType[*startError](err); failed && answered && !deniesCommand(failure.complaint) {
				return fmt.Errorf("%w: %s", errWrongPassword, failure.complaint) // This sudo asks only once.
			}
			return err
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(startTimeout):
			return fmt.Errorf("no shell was ready after %v; does a start-up file wait for input? %s", startTimeout, stderr)
		case <-stderr.prompts:
		}
		if answered {
			// To PAM, the end of the input would be one more failure.
			_ = s.session.Signal(ssh.SIGKILL) // Not every server passes it on.
			return errWrongPassword
		}
		s.host.pool.passwords.noteAsked(s.connection)
		password, err := interruptibly(ctx, func() (string, error) {
			return s.host.pool.passwords.get(s.user, s.host.login.SudoPasswordFile)
		}, func(string) {})
		if err != nil && ctx.Err() == nil {
			err = fmt.Errorf("%w: %w", errNoPassword, err)
		}
		if err != nil {
			return err
		}
		if _, err := io.WriteString(s.stdin, password+"\n"); err != nil {
			return err
		}
	}
}

// launch returns once sh itself reads the input.
func (s *shell) launch(command string, stderr *promptWatcher) error {
	if err := s.session.Start(command); err != nil {
		return err
	}
	if _, err := readUntil(s.stdout, readyMark+"\n", maxChatter); err != nil {
		return s.explainEnd(err, stderr)
	}
	return nil
}

// explainEnd tells a shell that refused to start from one that was cut off.
func (s *shell) explainEnd(err error, stderr *promptWatcher) error {
	if !errors.Is(err, io.EOF) {
		return err
	}
	waitErr := s.session.Wait()
	exit, exited := errors.AsType[*ssh.ExitError](waitErr)
	if waitErr != nil && (!exited || exit.Signal() != "") {
		return io.EOF
	}
	complaint := strings.TrimSpace(strings.ReplaceAll(stderr.String(), sudoPrompt, ""))
	if complaint == "" {
		complaint = "the login shell ended without starting sh; is it nologin, or is there a ForceCommand?"
	}
	return &startError{complaint}
}
