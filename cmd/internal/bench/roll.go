package main

import (
	"context"
	_ "embed" // For the peers.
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

var (
	//go:embed peers/roll.sh
	rollScript string
	//go:embed peers/roll.yaml
	rollPlaybook string
)

// A lab is kubelab, while the benchmark holds its lock.
type lab struct {
	*bench
	script, home string
}

// roll reboots kubelab's nodes, one at a time.
func (b *bench) roll(ctx context.Context) error {
	b.begin("rolling reboot of %d nodes", len(b.labNodes))
	l, err := b.findLab()
	if err != nil {
		return err
	}
	lock := flock.New(l.file("lock"))
	if _, err := lock.TryLockContext(ctx, time.Second); err != nil {
		return err
	}
	defer lock.Close()
	// As for the end-to-end tests, the file "dirty" asks the next user of the lab for a reset.
	if _, err := os.Stat(l.file("dirty")); !errors.Is(err, fs.ErrNotExist) {
		if _, err := l.measure(ctx, nil, l.script, "reset"); err != nil {
			return err
		}
	}
	if err := os.WriteFile(l.file("dirty"), []byte("bench\n"), 0o600); err != nil {
		return err
	}
	if err := l.rollByEach(ctx); err != nil {
		return err
	}
	return os.Remove(l.file("dirty"))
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

func (l lab) rollByEach(ctx context.Context) error {
	sshConfig, onAdmin := l.file("admin/ssh_config"), []string{l.script, "run"}
	if err := errors.Join(
		l.write(map[string]string{"orchd.yaml": fmt.Sprintf("ssh: {config: %q}\nstate_dir: state\n", sshConfig)}),
		l.awaitHealthy(ctx),
	); err != nil {
		return err
	}
	script, err := l.rollPeer(ctx, "a bare script", func() (cost, error) {
		return l.measure(ctx, nil, append(append(onAdmin, "sh", "-c", rollScript, "sh", sshConfig), l.labNodes...)...)
	})
	if err != nil {
		return err
	}
	orchd, err := l.rollPeer(ctx, "orchd, with all its checks", func() (cost, error) {
		update := l.orchd("run", "--config", "orchd.yaml", "update", "force=true", "--limit", "L@"+strings.Join(l.labNodes, ","))
		return l.measure(ctx, nil, append(onAdmin, update...)...)
	})
	if err != nil {
		return err
	}
	l.note("orchd ÷ the script", figure(ratio(orchd, script), "×"))
	if l.lacksAnsible() {
		return nil
	}
	_, err = l.rollPeer(ctx, "the script as an Ansible playbook", func() (cost, error) {
		return l.playbook(ctx, rollPlaybook, sshConfig, l.labNodes, onAdmin...)
	})
	return err
}

// rollPeer prints a peer's time. It must reboot as many times as there are nodes, and leave the cluster healthy.
func (l lab) rollPeer(ctx context.Context, name string, run func() (cost, error)) (time.Duration, error) {
	before := occurrences(l.file("power.log"), "\n")
	took, err := run()
	if err != nil {
		return 0, err
	}
	if reboots := occurrences(l.file("power.log"), "\n") - before; reboots != len(l.labNodes) {
		return 0, fmt.Errorf("%s made %d reboots\n%s", name, reboots, endOf(l.path("output")))
	}
	l.note(name, seconds(took.wall))
	return took.wall, l.awaitHealthy(ctx)
}

func (l lab) awaitHealthy(ctx context.Context) error {
	return await(ctx, 2*time.Minute, time.Second, func() error {
		_, err := l.measure(ctx, nil, l.script, "status")
		return err
	})
}
