package lab

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"os"
	"runtime"
	"syscall"

	"golang.org/x/sys/unix"
)

// A namespace is the path of a network namespace. The lab's addresses are the lab's only inside
// its own: anywhere else they belong to somebody else's machines.
type namespace string

// dial connects from inside the namespace, or not at all.
func (n namespace) dial(ctx context.Context, network, address string) (net.Conn, error) {
	// A name would be looked up, and perhaps dialed, by other threads, which are outside.
	if _, err := netip.ParseAddrPort(address); err != nil {
		return nil, fmt.Errorf("the lab dials only an IP address and port, not %q", address)
	}
	dialer := net.Dialer{Control: n.refuseOutside}
	return inside(n, func() (net.Conn, error) { return dialer.DialContext(ctx, network, address) })
}

// refuseOutside is a net.Dialer's Control, which runs once the socket is made and before it sends anything.
func (n namespace) refuseOutside(_, address string, _ syscall.RawConn) error {
	wanted, err := os.Stat(string(n))
	if err != nil {
		return err
	}
	if current, err := os.Stat("/proc/thread-self/ns/net"); err != nil || !os.SameFile(wanted, current) {
		return fmt.Errorf("refusing to dial %s from outside the network namespace %s", address, n)
	}
	return nil
}

// inside opens a socket in the namespace. A socket stays in the one it was made in.
func inside[T any](n namespace, open func() (T, error)) (socket T, err error) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		// Never unlocked, so that the thread ends with this goroutine and serves no other.
		runtime.LockOSThread()
		if err = n.enter(); err != nil {
			err = fmt.Errorf("enter the network namespace %s: %w", n, err)
			return
		}
		socket, err = open()
	}()
	<-done
	return socket, err
}

func (n namespace) enter() error {
	file, err := os.Open(string(n))
	if err != nil {
		return err
	}
	defer file.Close()
	return unix.Setns(int(file.Fd()), unix.CLONE_NEWNET)
}
