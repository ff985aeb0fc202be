package local

import (
	"context"
	"crypto/rand"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"syscall"

	"orchd/modules/ssh"
)

//go:embed supervise.sh
var superviseScript string

// relayScript stands between the script and orchd. When orchd is gone the first cat dies, and
// the second spares the script a SIGPIPE. Output may hold secrets, so it never reaches the disk.
const relayScript = "cat 2>/dev/null; exec cat >/dev/null"

func (r receipt) start(ctx context.Context, cmd ssh.Command) (ssh.Result, error) {
	sink, source, err := startRelay()
	if err != nil {
		return ssh.Result{}, fmt.Errorf("start sh: %w", err)
	}
	defer sink.Close()
	defer source.Close()

	supervisor, err := r.startSupervisor(cmd, sink)
	if err != nil {
		return ssh.Result{}, fmt.Errorf("start sh: %w", err)
	}
	// A background child may keep the pipe open for ever, so a mark ends the output.
	mark := rand.Text()
	output := make(chan string, 1)
	go func() { output <- readUntil(source, mark) }()

	err = wait(ctx, supervisor)
	if _, failed := fmt.Fprintln(sink, mark); failed != nil {
		source.Close()
	}
	result := ssh.Result{Stdout: <-output}
	if err == nil {
		result.Status, err = r.status()
	}
	return result, err
}

// startRelay returns the two ends of a pipe that stays writable when orchd dies.
func startRelay() (sink, source *os.File, err error) {
	relayIn, sink, err := os.Pipe()
	if err != nil {
		return nil, nil, err
	}
	defer relayIn.Close()
	source, relayOut, err := os.Pipe()
	if err != nil {
		return nil, nil, errors.Join(err, sink.Close())
	}
	defer relayOut.Close()

	relay := detached(relayScript)
	relay.Stdin, relay.Stdout = relayIn, relayOut
	if err := relay.Start(); err != nil {
		return nil, nil, errors.Join(err, sink.Close(), source.Close())
	}
	go func() { _ = relay.Wait() }() // only reaps it
	return sink, source, nil
}

func (r receipt) startSupervisor(cmd ssh.Command, output *os.File) (*exec.Cmd, error) {
	stdin, err := namelessFile(cmd.Stdin)
	if err != nil {
		return nil, err
	}
	defer stdin.Close()
	lock, err := r.claim()
	if err != nil {
		return nil, err
	}
	defer lock.Close()

	supervisor := detached(superviseScript, "orchd", string(r))
	supervisor.Env = os.Environ()
	for name, value := range cmd.Env {
		supervisor.Env = append(supervisor.Env, name+"="+value)
	}
	supervisor.Env = append(supervisor.Env, "ORCHD_SCRIPT="+cmd.Script)
	supervisor.Stdin, supervisor.Stdout, supervisor.Stderr = stdin, output, output
	supervisor.ExtraFiles = []*os.File{lock}
	if err := supervisor.Start(); err != nil {
		return nil, errors.Join(err, os.Remove(lock.Name()))
	}
	return supervisor, nil
}

// detached prepares a shell that the terminal's Ctrl-C and hang-up do not reach.
func detached(script string, args ...string) *exec.Cmd {
	shell := exec.Command("/bin/sh", append([]string{"-c", script}, args...)...)
	shell.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	return shell
}

// namelessFile holds the whole input, which a pipe would cut short if orchd died.
func namelessFile(content string) (*os.File, error) {
	file, err := os.CreateTemp("", "orchd-")
	if err != nil {
		return nil, err
	}
	if err = os.Remove(file.Name()); err == nil {
		_, err = io.WriteString(io.NewOffsetWriter(file, 0), content)
	}
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

func wait(ctx context.Context, supervisor *exec.Cmd) error {
	ended := make(chan struct{})
	go func() {
		_ = supervisor.Wait() // the status is in the receipt
		close(ended)
	}()
	select {
	case <-ended:
		return nil
	case <-ctx.Done():
		killFamily(supervisor.Process.Pid)
		<-ended
		return fmt.Errorf("the script was killed: %w", ctx.Err())
	}
}
