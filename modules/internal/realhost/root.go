//go:build e2e

package realhost

import (
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"

	"golang.org/x/sys/unix"
)

const (
	cacheDir = "/var/tmp/orchd-realhost"
	suite    = "trixie"
	packages = "systemd,systemd-sysv,dbus,openssh-server,openssh-client,sudo,sudo-rs,rust-coreutils," +
		"dnf,dnf-plugins-core,zypper,rpm,createrepo-c,needrestart,ufw,iproute2,procps,apt-utils"
)

// cachedRoot returns the folder that all hosts share and none changes. The first call on a machine builds it.
var cachedRoot = sync.OnceValues(func() (string, error) {
	if err := os.MkdirAll(cacheDir, 0o700); err != nil {
		return "", err
	}
	lock, err := os.Create(filepath.Join(cacheDir, "lock"))
	if err != nil {
		return "", err
	}
	defer lock.Close()
	if err := unix.Flock(int(lock.Fd()), unix.LOCK_EX); err != nil {
		return "", err
	}
	root := filepath.Join(cacheDir, fmt.Sprintf("%s-%.6x", suite, sha256.Sum256([]byte(packages))))
	if _, err := os.Stat(root); err == nil {
		return root, nil
	}
	return root, build(root)
})

func build(root string) error {
	// The mounts of a build that is cut short end with its namespace.
	const script = `rm -rf --one-file-system "$1.new" &&
		mmdebstrap -q --variant=minbase --dpkgopt=force-unsafe-io --dpkgopt='path-exclude=/usr/share/man/*' \
			--dpkgopt='path-exclude=/usr/share/doc/*' --dpkgopt='path-exclude=/usr/share/locale/*' --include="$3" "$2" "$1.new" &&
		mv "$1.new" "$1"`
	if out, err := exec.Command("unshare", "--mount", "sh", "-c", script, "sh", root, suite, packages).CombinedOutput(); err != nil {
		return fmt.Errorf("build the test host's root (this needs root and mmdebstrap): %w: %s", err, out)
	}
	return nil
}
