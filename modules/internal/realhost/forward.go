//go:build e2e

package realhost

import (
	"fmt"
	"io"
	"net"
	"os"
	"runtime"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

// forward leads a port on loopback to the host's sshd. Where the host refuses, the caller is hung up on.
func (h *Host) forward(t testing.TB) (port int) {
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	must(t, err)
	outside, err := os.Open(fmt.Sprintf("/proc/%d/ns/net", h.outside))
	must(t, err)
	t.Cleanup(func() { _ = listener.Close(); _ = outside.Close() })
	go func() {
		for {
			caller, err := listener.Accept()
			if err != nil {
				return
			}
			go relay(caller, outside)
		}
	}()
	return int(listener.Addr().(*net.TCPAddr).AddrPort().Port())
}

func relay(caller net.Conn, outside *os.File) {
	defer caller.Close()
	// The thread is never unlocked, so nothing else runs in the namespace.
	runtime.LockOSThread()
	if unix.Setns(int(outside.Fd()), unix.CLONE_NEWNET) != nil {
		return
	}
	sshd, err := net.DialTimeout("tcp", "192.0.2.2:22", 5*time.Second)
	if err != nil {
		return
	}
	defer sshd.Close()
	go func() { _, _ = io.Copy(sshd, caller); _ = sshd.Close() }()
	_, _ = io.Copy(caller, sshd)
}
