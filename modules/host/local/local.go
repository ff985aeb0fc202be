// Package local runs scripts on the admin node so that they outlive orchd.
//
// A receipt is a folder. Its file "lock" holds the boot ID, and is locked for as long as the script's supervisor lives,
// "pid" names the script's process group, and "status" appears when the script has ended.
package local

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"

	"golang.org/x/sync/semaphore"

	"orchd/modules/ssh"
)

// A Shell runs scripts on this machine. Both of a script's streams arrive in Result.Stdout.
type Shell struct {
	// Receipts is the folder that keeps the receipts.
	Receipts string
	// Fence, if set, is asked before each script.
	Fence interface{ CheckNotOvertaken(context.Context) error }
}

// slots keeps the scripts to a quarter of the files that the process may open, at four each.
var slots = sync.OnceValue(func() *semaphore.Weighted {
	const most = 1024
	var limit syscall.Rlimit
	if syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit) != nil {
		return semaphore.NewWeighted(most)
	}
	return semaphore.NewWeighted(int64(max(1, min(most, limit.Cur/16))))
})

// Run runs the script in a session of its own, and kills it with its children if ctx ends.
// If the command's Receipt exists, Run waits for that execution instead; ssh.ErrReceiptLost says that it left no status.
func (s Shell) Run(ctx context.Context, cmd ssh.Command) (ssh.Result, error) {
	if err := ctx.Err(); err != nil {
		return ssh.Result{}, err
	}
	if cmd.Receipt == "" || !s.Running(cmd.Receipt) {
		if err := slots().Acquire(ctx, 1); err != nil {
			return ssh.Result{}, fmt.Errorf("the script was not started, since too many others are running: %w", err)
		}
		defer slots().Release(1)
	}
	if s.Fence != nil {
		if err := s.Fence.CheckNotOvertaken(ctx); err != nil {
			return ssh.Result{}, err
		}
	}
	if cmd.Receipt == "" {
		dir, err := os.MkdirTemp("", "orchd-")
		if err != nil {
			return ssh.Result{}, err
		}
		defer os.RemoveAll(dir)
		return receipt(dir).start(ctx, cmd)
	}
	r := receipt(filepath.Join(s.Receipts, cmd.Receipt))
	if err := os.MkdirAll(string(r), 0o700); err != nil {
		return ssh.Result{}, fmt.Errorf("make a receipt: %w", err)
	}
	if r.unused() {
		if err := os.Remove(r.path("lock")); err != nil {
			return ssh.Result{}, fmt.Errorf("reuse a receipt: %w", err)
		}
	}
	switch _, err := os.Stat(r.path("lock")); {
	case err == nil:
		return r.collect(ctx)
	case errors.Is(err, fs.ErrNotExist):
		return r.start(ctx, cmd)
	default:
		return ssh.Result{}, fmt.Errorf("read a receipt: %w", err)
	}
}

// Running reports whether the script of a receipt is still running.
func (s Shell) Running(name string) bool { return receipt(filepath.Join(s.Receipts, name)).running() }

// Kill ends the script of a receipt, with its children.
func (s Shell) Kill(name string) { receipt(filepath.Join(s.Receipts, name)).kill() }

// Discard removes the receipts whose names begin with prefix.
func (s Shell) Discard(prefix string) error {
	entries, err := os.ReadDir(s.Receipts)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), prefix) {
			err = errors.Join(err, os.RemoveAll(filepath.Join(s.Receipts, entry.Name())))
		}
	}
	return err
}
