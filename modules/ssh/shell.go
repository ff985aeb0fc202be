package ssh

import (
	"bufio"
	"bytes"
	"context"
	"crypto/rand"
	_ "embed" // For the shell text.
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"golang.org/x/crypto/ssh"
)

// maxChatter bounds what a host may send besides a script's output.
const maxChatter = 1 << 20

//go:embed remote.sh
var remoteFunctions string

// A shell is a long-lived sh on a host, which serves one request at a time.
// It counts as a use of its connection except while it is idle.
type shell struct {
	*connection
	session *ssh.Session
	stdin   io.Writer
	stdout  *bufio.Reader
	// id begins the names of the shell's own files on the host.
	id string
	// introduced says that the shell knows its functions, and has told its boot ID.
	introduced bool
	bootID     string
	// jobs counts the commands without a receipt.
	jobs int
	// broken says that a reply is outstanding or the shell has gone.
	broken bool
}

// A request calls a function of remote.sh.
type request struct {
	function string
	args     []string
	// fields is how many fields the reply has, and limit how long each may be.
	fields, limit int
}

// send sends a request, with the holder's mark if there is one, and returns the fields of the reply.
func (s *shell) send(ctx context.Context, r request, holder *mark) ([]string, error) {
	fields, err := interruptibly(ctx, func() ([]string, error) { return s.exchange(r, holder) }, func([]string) {})
	if _, refused := errors.AsType[newerMark](err); refused || err == nil {
		return fields, err
	}
	s.broken = true
	if ctx.Err() != nil {
		return nil, fmt.Errorf("%s: %w", s.host.query.Name, ctx.Err())
	}
	if _, unfit := errors.AsType[unfitError](err); unfit {
		return nil, s.host.fail(ErrLogin, err)
	}
	return nil, s.host.fail(ErrConnectionLost, s.explain(err))
}

// An unfitError says what a host lacks. The request was not carried out.
type unfitError string

func (e unfitError) Error() string { return string(e) }

// exchange lets a new shell's introduction share the round trip of its first request.
func (s *shell) exchange(r request, holder *mark) ([]string, error) {
	nonce := rand.Text()
	text := statement(r.function, append([]string{nonce}, r.args...)...)
	if holder != nil {
		text = strings.TrimSpace(statement("orchd_fence", nonce, strconv.FormatInt(holder.generation, 10), holder.token)) + " && " + text
	}
	if !s.introduced {
		hello := strings.TrimSpace(statement("orchd_hello", nonce, s.id))
		text = remoteFunctions + hello + " && orchd_start_watch && " + text
	}
	if _, err := io.WriteString(s.stdin, text); err != nil {
		return nil, err
	}
	if !s.introduced {
		hello, err := s.readReply(nonce, request{fields: 2})
		if err != nil {
			return nil, err
		}
		if hello[0] != "" {
			return nil, unfitError(hello[0])
		}
		s.introduced, s.bootID = true, hello[1]
	}
	if holder != nil {
		if err := s.readRefusal(nonce); err != nil {
			return nil, err
		}
	}
	return s.readReply(nonce, r)
}

func (s *shell) readReply(nonce string, r request) ([]string, error) {
	fields := make([]string, r.fields)
	for i := range fields {
		var err error
		if fields[i], err = readUntil(s.stdout, "\n"+nonce+"\n", r.limit+maxChatter); err != nil {
			return nil, err
		}
	}
	return fields, nil
}

// statement is in braces so that one cut short by a lost connection is a syntax error, and does not run.
func statement(function string, args ...string) string {
	words := []string{function}
	for _, arg := range args {
		words = append(words, Quote(arg))
	}
	return "{ " + strings.Join(words, " ") + "; } </dev/null 2>/dev/null\n"
}

// readUntil returns what comes before mark, which must end in a newline.
func readUntil(r *bufio.Reader, mark string, limit int) (string, error) {
	var text []byte
	for len(text) <= limit {
		line, err := r.ReadSlice('\n')
		if err != nil && !errors.Is(err, bufio.ErrBufferFull) {
			return "", err
		}
		text = append(text, line...)
		if before, found := bytes.CutSuffix(text, []byte(mark)); found {
			return string(before), nil
		}
	}
	return "", fmt.Errorf("the shell printed more than %d bytes that were not asked for", limit)
}

func (c *connection) takeIdleShell() *shell {
	c.host.pool.mu.Lock()
	defer c.host.pool.mu.Unlock()
	last := len(c.idleShells) - 1
	if last < 0 {
		return nil
	}
	s := c.idleShells[last]
	c.idleShells = c.idleShells[:last]
	return s
}

// release keeps the shell for the next command, if it is fit for one.
func (s *shell) release() {
	defer s.connection.release()
	s.host.pool.mu.Lock()
	defer s.host.pool.mu.Unlock()
	if s.broken || len(s.idleShells) >= maxIdleShells {
		s.hangUp()
		return
	}
	s.idleShells = append(s.idleShells, s)
}

// hangUp ends the session. It does not wait, since a write to a dead peer can block.
func (s *shell) hangUp() { go func() { _ = s.session.Close() }() }
