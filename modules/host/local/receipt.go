package local

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/gofrs/flock"

	"orchd/modules/host"
	"orchd/modules/ssh"
)

const pollInterval = 50 * time.Millisecond

// A receipt is the folder of one execution.
type receipt string

func (r receipt) path(name string) string { return filepath.Join(string(r), name) }

// claim creates the lock, durably, and takes it. It stays taken while any copy of the descriptor is open.
func (r receipt) claim() (*os.File, error) {
	lock, err := os.OpenFile(r.path("lock"), os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return nil, err
	}
	_, err = lock.WriteString(host.LocalBootID())
	if err := errors.Join(err, syscall.Flock(int(lock.Fd()), syscall.LOCK_EX), lock.Sync()); err != nil {
		return nil, errors.Join(err, lock.Close(), os.Remove(lock.Name()))
	}
	return lock, nil
}

// unused reports whether orchd died between the claim and the start of the script.
// After a reboot that shows only in an unfinished claim, since "pid" may just not have reached the disk.
func (r receipt) unused() bool {
	claimedIn, err := os.ReadFile(r.path("lock"))
	if boot := host.LocalBootID(); err != nil || boot == "" || len(claimedIn) > 0 && string(claimedIn) != boot || r.running() {
		return false
	}
	_, err = os.Stat(r.path("pid"))
	return errors.Is(err, fs.ErrNotExist)
}

// collect waits for an execution that an earlier process started.
func (r receipt) collect(ctx context.Context) (ssh.Result, error) {
	lock := flock.New(r.path("lock"))
	defer lock.Close()
	if _, err := lock.TryLockContext(ctx, pollInterval); err != nil {
		r.kill()
		return ssh.Result{}, fmt.Errorf("wait for the script: %w", err)
	}
	status, err := r.status()
	return ssh.Result{Status: status, Stdout: "[the output went to the orchd that started the script]\n"}, err
}

func (r receipt) running() bool {
	lock := flock.New(r.path("lock"), flock.SetFlag(os.O_RDONLY))
	defer lock.Close()
	free, err := lock.TryRLock()
	return err == nil && !free
}

func (r receipt) kill() {
	// Only while the lock is held is the process ID sure to be the script's.
	if pid, err := r.number("pid"); err == nil && pid > 1 && r.running() {
		killFamily(pid)
	}
}

func (r receipt) status() (int, error) {
	status, err := r.number("status")
	if err != nil {
		return 0, fmt.Errorf("%w: the script was killed, or this machine went down, before it left a status", ssh.ErrReceiptLost)
	}
	return status, nil
}

func (r receipt) number(name string) (int, error) {
	text, err := os.ReadFile(r.path(name))
	if err != nil {
		return 0, err
	}
	return strconv.Atoi(strings.TrimSpace(string(text)))
}
