package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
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
SetEnv HOME=%[1]s TMPDIR=%[3]s
`

// OpenSSH's default key exchange is many times slower than this one, which would flatter orchd.
const sshConfig = `Host *
  HostName 127.0.0.1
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

// startHosts gives each host an sshd of its own, which serves this account on loopback.
// The caller calls stop even after an error.
func (b *bench) startHosts(ctx context.Context, hosts []string) (stop func(), err error) {
	var servers []*exec.Cmd
	stop = func() {
		for _, sshd := range servers {
			_ = sshd.Process.Kill() // It may have ended already.
			_ = sshd.Wait()
		}
	}
	if _, err := b.measure(ctx, nil, "sh", "-c", makeKeys); err != nil {
		return stop, err
	}
	var ports strings.Builder
	for _, host := range hosts {
		sshd, port, err := b.startSSHD(host)
		if err == nil {
			servers = append(servers, sshd)
			err = await(ctx, 10*time.Second, 10*time.Millisecond, func() error { return b.checkListening(len(servers)) })
		}
		if err != nil {
			return stop, err
		}
		fmt.Fprintf(&ports, "Host %s\n  Port %d\n", host, port)
	}
	return stop, b.write(map[string]string{"ssh_config": ports.String() + fmt.Sprintf(sshConfig, b.dir)})
}

func (b *bench) startSSHD(host string) (sshd *exec.Cmd, port int, err error) {
	free, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, 0, err
	}
	address := free.Addr().(*net.TCPAddr)
	config := fmt.Sprintf(sshdConfig, b.dir, address, b.path(host))
	if err := errors.Join(free.Close(), os.Mkdir(b.path(host), 0o700), b.write(map[string]string{host + "/sshd_config": config})); err != nil {
		return nil, 0, err
	}
	sshd = exec.Command("sh", "-c", launchSSHD, "sh", "/usr/sbin/sshd", "-D", "-f", b.path(host+"/sshd_config"), "-E", b.path("sshd.log"))
	sshd.Stderr = os.Stderr
	return sshd, address.Port, sshd.Start()
}

func (b *bench) checkListening(servers int) error {
	if occurrences(b.path("sshd.log"), "Server listening") < servers {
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
