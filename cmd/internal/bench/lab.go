package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"
)

// A lab is kubelab, while the benchmark holds its lock.
type lab struct {
	*bench
	script, home string
}

// withLab gives work a cluster at a version, which is empty for the default.
func (b *bench) withLab(ctx context.Context, from string, work func(lab) error) error {
	l, err := b.findLab()
	if err != nil {
		return err
	}
	lock := flock.New(l.file("lock"))
	if _, err := lock.TryLockContext(ctx, time.Second); err != nil {
		return err
	}
	defer lock.Close()
	if _, err := l.measure(ctx, nil, "env", "KUBELAB_FROM="+from, l.script, "ensure", "3", "3", "1"); err != nil {
		return err
	}
	if err := l.write(map[string]string{"orchd.yaml": fmt.Sprintf("ssh: {config: %q}\nstate_dir: state\n", l.file("admin/ssh_config"))}); err != nil {
		return err
	}
	return work(l)
}

func (b *bench) findLab() (lab, error) {
	script, err := filepath.Abs(b.kubelab)
	if err != nil {
		return lab{}, err
	}
	home, err := exec.Command(script, "dir").Output()
	if err != nil {
		return lab{}, err
	}
	l := lab{b, script, strings.TrimSpace(string(home))}
	if _, err := os.Stat(l.file("saved")); err != nil {
		return lab{}, errors.New("there is no lab: run `make lab` as root")
	}
	return l, nil
}

func (l lab) file(name string) string { return filepath.Join(l.home, name) }

// take makes the cluster as new. As for the end-to-end tests, the file "dirty" asks the next user for a reset.
func (l lab) take(ctx context.Context) error {
	if _, err := os.Stat(l.file("dirty")); !errors.Is(err, fs.ErrNotExist) {
		if _, err := l.measure(ctx, nil, l.script, "reset"); err != nil {
			return err
		}
	}
	return errors.Join(os.WriteFile(l.file("dirty"), []byte("bench\n"), 0o600), l.awaitHealthy(ctx))
}

func (l lab) awaitHealthy(ctx context.Context) error {
	return await(ctx, 2*time.Minute, time.Second, func() error {
		_, err := l.measure(ctx, nil, l.script, "status")
		return err
	})
}
