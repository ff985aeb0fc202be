package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"strconv"
	"syscall"
	"time"
)

// A service is an offset in the sandbox's block of ports.
type service int

const (
	balancerPort service = iota
	sshPort
	apiPort
	etcdClientPort
	etcdPeerPort
	schedulerPort
	controllerManagerPort
	portsInBlock
)

const (
	loopback = "127.0.0.1"
	// The blocks lie below the ephemeral ports, so that nothing takes a host's port while it is dark.
	firstPort  = 20_000
	portBlocks = 1500
)

// ports is the first port of a block. Every host uses the same block, each on its own address.
type ports int

func (p ports) of(s service) int { return int(p) + int(s) }

func (p ports) at(address string, s service) string {
	return net.JoinHostPort(address, strconv.Itoa(p.of(s)))
}

// hostAddress is the same in every sandbox, so that on macOS one set of aliases serves them all.
func hostAddress(index int) string { return fmt.Sprintf("127.0.%d.%d", index/240, 11+index%240) }

// reservePorts finds a free block. Listening on its first port keeps other sandboxes out of it.
func (s *Sandbox) reservePorts() (err error) {
	if err := s.checkAddresses(); err != nil {
		return err
	}
	for range 100 {
		s.ports = ports(firstPort + rand.IntN(portBlocks)*int(portsInBlock))
		var balancer net.Listener
		if balancer, err = net.Listen("tcp", s.ports.at(loopback, balancerPort)); err != nil {
			continue
		}
		for port := sshPort; port < portsInBlock && err == nil; port++ {
			err = probe(s.hosts[0].endpoint(port))
		}
		if err == nil {
			s.balancer = balancer
			return nil
		}
		balancer.Close()
	}
	return fmt.Errorf("find free ports on loopback: %w", err)
}

func (s *Sandbox) checkAddresses() error {
	for _, h := range []*host{s.hosts[0], s.hosts[len(s.hosts)-1]} {
		if errors.Is(probe(net.JoinHostPort(h.address, "0")), syscall.EADDRNOTAVAIL) {
			return fmt.Errorf("each host needs its own loopback address, and this machine lacks %s; on macOS, add them until the next restart with:\n"+
				"  for i in $(seq 0 %d); do sudo ifconfig lo0 alias 127.0.$((i / 240)).$((11 + i %% 240)) up; done", h.address, len(s.hosts)-1)
		}
	}
	return nil
}

func probe(endpoint string) error {
	listener, err := net.Listen("tcp", endpoint)
	if err != nil {
		return err
	}
	return listener.Close()
}

// accept serves each connection until the listener is closed. The connections end with ctx.
func accept(ctx context.Context, listener net.Listener, serve func(net.Conn)) {
	for {
		conn, err := listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if err != nil {
			time.Sleep(10 * time.Millisecond) // Out of descriptors, thousands of listeners would spin.
			continue
		}
		go func() {
			defer conn.Close()
			defer context.AfterFunc(ctx, func() { conn.Close() })()
			serve(conn)
		}()
	}
}

// splice copies both ways until either side ends.
func splice(a, b io.ReadWriteCloser) {
	relay := func(to, from io.ReadWriteCloser) {
		_, _ = io.Copy(to, from) // The peer learns of a failure by the close.
		to.Close()
	}
	go relay(a, b)
	relay(b, a)
}

// balance passes each connection to an API server that is listening.
func (s *Sandbox) balance() {
	controlPlanes := s.hosts[:len(s.hosts)-s.options.Workers] // a spare may become one
	accept(s.ctx, s.balancer, func(client net.Conn) {
		for _, i := range rand.Perm(len(controlPlanes)) {
			if server, err := net.Dial("tcp", controlPlanes[i].endpoint(apiPort)); err == nil {
				splice(client, server)
				return
			}
		}
	})
}

// forwardTarget says where a connection from h to address:port leads. Only the sandbox's own services can be reached.
func (h *host) forwardTarget(address string, port int) (endpoint string, ok bool) {
	s := h.sandbox
	wanted := service(port - int(s.ports))
	if address == loopback || address == "localhost" {
		switch {
		case port == 10259:
			wanted = schedulerPort
		case port == 10257:
			wanted = controllerManagerPort
		case wanted == balancerPort:
			return s.ports.at(loopback, balancerPort), true
		}
		return h.endpoint(wanted), h.offers(wanted)
	}
	for _, other := range s.hosts {
		if other.address == address {
			return other.endpoint(wanted), other.offers(wanted) && wanted < schedulerPort
		}
	}
	return "", false
}
