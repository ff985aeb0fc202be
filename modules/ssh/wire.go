package ssh

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"orchd/modules/ssh/internal/sshconfig"
)

// proxyDescriptors is what a ProxyCommand costs: three pipes and a handle on the process.
const proxyDescriptors = 4

// A wire carries an SSH connection, and notes signs of life.
type wire struct {
	net.Conn
	// heard says that bytes have arrived since it was last cleared; greeted, that any ever did.
	heard, greeted atomic.Bool
	// silent says that the wire was closed for want of them.
	silent atomic.Bool
	// complaints is the standard error of the ProxyCommand.
	complaints lastWords
}

func (w *wire) Read(p []byte) (int, error) {
	n, err := w.Conn.Read(p)
	if n > 0 {
		w.heard.Store(true)
		w.greeted.Store(true)
	}
	return n, err
}

// close never blocks, whatever the peer does.
func (w *wire) close() { _ = w.Close() }

// bridge gives a stream deadlines, and a Close that does not wait for the peer.
// It calls done once either side has ended.
func bridge(stream io.ReadWriteCloser, done func()) net.Conn {
	near, far := net.Pipe()
	finish := sync.OnceFunc(func() {
		_ = far.Close()
		_ = stream.Close()
		done()
	})
	go func() {
		_, _ = io.Copy(far, stream) // The near end sees any failure as the end of the stream.
		finish()
	}()
	go func() {
		_, _ = io.Copy(stream, far)
		finish()
	}()
	return near
}

// startProxy runs a ProxyCommand until it ends, ctx ends or the connection is closed.
func startProxy(ctx context.Context, command string, stderr io.Writer) (net.Conn, error) {
	near, far := net.Pipe()
	ctx, cancel := context.WithCancel(ctx)
	cmd := sshconfig.Shell(ctx, "exec "+command)
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = far, stderr, time.Second
	// In a group of its own it survives Ctrl-C, after which hosts in flight must still be reached.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGHUP) }
	stdin, err := cmd.StdinPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		cancel()
		return nil, fmt.Errorf("start the ProxyCommand: %w", err)
	}
	go func() {
		if _, err := io.Copy(stdin, far); !errors.Is(err, syscall.EPIPE) {
			cancel()
		}
	}()
	go func() {
		_ = cmd.Wait() // Its standard error says more than its status.
		_ = far.Close()
		cancel()
	}()
	return near, nil
}

// lastWords keeps the end of a diagnostic stream.
type lastWords struct {
	mu   sync.Mutex
	text []byte
}

func (l *lastWords) Write(p []byte) (int, error) {
	const keep = 512
	l.mu.Lock()
	defer l.mu.Unlock()
	l.text = append(l.text, p...)
	l.text = l.text[max(0, len(l.text)-keep):]
	return len(p), nil
}

// String returns the text on one line.
func (l *lastWords) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return strings.Join(strings.Fields(string(l.text)), " ")
}
