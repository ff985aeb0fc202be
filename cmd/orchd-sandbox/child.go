package main

import (
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"syscall"

	"golang.org/x/sys/unix"
)

// supervise runs the child, passes signals on to it, and returns its status as a shell would.
func supervise(child *exec.Cmd, signals <-chan os.Signal) (int, error) {
	if len(signals) > 0 {
		return exitSignalled + int((<-signals).(syscall.Signal)), errors.New("interrupted while starting")
	}
	if err := child.Start(); errors.Is(err, exec.ErrNotFound) || errors.Is(err, fs.ErrNotExist) {
		return exitNotFound, err
	} else if err != nil {
		return exitCannotRun, err
	}
	ended := make(chan error, 1)
	go func() { ended <- child.Wait() }()
	for {
		select {
		case sig := <-signals:
			if !sentByTerminal(sig) {
				_ = child.Process.Signal(sig) // It may just have ended.
			}
		case err := <-ended:
			if child.ProcessState == nil {
				return exitCannotRun, err
			}
			return shellStatus(child.ProcessState), nil
		}
	}
}

// sentByTerminal reports whether the child has had this signal already. A second Ctrl-C often means "stop at once".
func sentByTerminal(sig os.Signal) bool {
	if sig != syscall.SIGINT && sig != syscall.SIGQUIT {
		return false
	}
	terminal, err := os.Open("/dev/tty")
	if err != nil {
		return false
	}
	defer terminal.Close()
	foreground, err := unix.IoctlGetInt(int(terminal.Fd()), unix.TIOCGPGRP)
	return err == nil && foreground == syscall.Getpgrp()
}

func shellStatus(state *os.ProcessState) int {
	if status, ok := state.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return exitSignalled + int(status.Signal())
	}
	return state.ExitCode()
}
