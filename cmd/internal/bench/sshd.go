package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"time"
)

// The empty HOME keeps the account's start-up files out of every peer's time.
const sshdConfig = `ListenAddress %[2]s
HostKey %[1]s/host_key
AuthorizedKeysFile %[1]s/key.pub
PasswordAuthentication no
KbdInteractiveAuthentication no
StrictModes no
PidFile none
MaxStartups 200
SetEnv HOME=%[1]s
`

// OpenSSH's default key exchange is many times slower than this one, which would flatter orchd.
const sshConfig = `Host *
  HostName 127.0.0.1
  Port %[2]d
  IdentityFile %[1]s/key
  IdentitiesOnly yes
  UserKnownHostsFile %[1]s/known_hosts
  KexAlgorithms curve25519-sha256
  Ciphers aes128-gcm@openssh.com
  BatchMode yes
`

const makeKeys = `ssh-keygen -qN '' -t ed25519 -f key && ssh-keygen -qN '' -t ed25519 -f host_key &&
echo "* $(cat host_key.pub)" >known_hosts`

// As root, sshd gets a /run of its own, in memory as on a real host.
const launchSSHD = `[ "$(id -u)" != 0 ] || exec unshare --mount sh -c 'mount -t tmpfs -o mode=755 tmpfs /run && mkdir /run/sshd && exec "$@"' sh "$@"
exec "$@"`

// startSSHD serves this account on loopback, under any name in the row's ssh_config.
func (b *bench) startSSHD(ctx context.Context) (stop func(), err error) {
	free, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	address := free.Addr().(*net.TCPAddr)
	free.Close()
	if _, err := b.measure(ctx, nil, "sh", "-c", makeKeys); err != nil {
		return nil, err
	}
	if err := b.write(map[string]string{
		"sshd_config": fmt.Sprintf(sshdConfig, b.dir, address), "ssh_config": fmt.Sprintf(sshConfig, b.dir, address.Port),
	}); err != nil {
		return nil, err
	}
	sshd := exec.Command("sh", "-c", launchSSHD, "sh", "/usr/sbin/sshd", "-D", "-f", b.path("sshd_config"), "-E", b.path("sshd.log"))
	sshd.Stderr = os.Stderr
	if err := sshd.Start(); err != nil {
		return nil, err
	}
	stop = func() {
		_ = sshd.Process.Kill() // It may have ended already.
		_ = sshd.Wait()
	}
	if err := await(ctx, 10*time.Second, 20*time.Millisecond, b.checkListening); err != nil {
		stop()
		return nil, err
	}
	return stop, nil
}

func (b *bench) checkListening() error {
	if occurrences(b.path("sshd.log"), "Server listening") == 0 {
		return fmt.Errorf("sshd did not start; is openssh-server installed?\n%s", endOf(b.path("sshd.log")))
	}
	return nil
}

// logins counts those that sshd has accepted so far.
func (b *bench) logins() int { return occurrences(b.path("sshd.log"), "Accepted publickey") }

// closeMasters ends the multiplexed connections, so that the next peer logs in for itself.
func (b *bench) closeMasters() error {
	sockets, err := filepath.Glob(b.path("master-*"))
	for _, socket := range sockets {
		// One whose host has rebooted is gone already.
		_ = exec.Command("ssh", "-F", "none", "-S", socket, "-O", "exit", "host").Run()
		err = errors.Join(err, os.RemoveAll(socket))
	}
	return err
}
