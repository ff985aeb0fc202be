package site

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"

	"orchd/engine/state"
	"orchd/modules/etcd"
	"orchd/modules/etcd/hedge"
	"orchd/modules/ssh"
)

// detours is how many other hosts are asked to reach a member whose own host does not.
const detours = 2

// route returns the way to a member, which starts with its own host.
func (s *Site) route(member etcd.Member) etcd.DialFunc {
	peers := member.PeerHosts()
	for _, h := range s.inventory() {
		if mayRunEtcd(h) && etcd.Overlap(peers, knownAddresses(h)) {
			return s.dialer(h)
		}
	}
	return s.dialer(nil)
}

// dialer dials from own, if set, and else from other hosts, so that a member needs no login on its host.
// An etcd that the config describes is first dialled from the admin node.
func (s *Site) dialer(own *state.Host) etcd.DialFunc {
	return func(ctx context.Context, address string) (net.Conn, error) {
		ctx, giveUp := context.WithCancel(ctx)
		defer giveUp()
		var ways []etcd.DialFunc
		switch {
		case s.externalEtcd() && own != nil:
			ways = append(ways, dialDirect, s.DialFrom(own))
		case s.externalEtcd():
			ways = append(ways, dialDirect)
		case own != nil:
			ways = append(ways, decisive(s.DialFrom(own), giveUp))
		}
		others := slices.DeleteFunc(s.gateways(), func(h *state.Host) bool { return own != nil && h.Name == own.Name })
		for _, h := range others[:min(len(others), detours)] {
			ways = append(ways, s.DialFrom(h))
		}
		conn, err := hedge.First(ctx, ways,
			func(ctx context.Context, dial etcd.DialFunc) (net.Conn, error) { return dial(ctx, address) },
			func(late net.Conn) { _ = late.Close() })
		return conn, firstCause(err)
	}
}

// decisive gives up when SSH worked and the dial failed all the same. A detour would find nothing
// either, and one through a dead host would hide the cause behind a timeout.
func decisive(dial etcd.DialFunc, giveUp func()) etcd.DialFunc {
	sshFailures := []error{ssh.ErrUnreachable, ssh.ErrLogin, ssh.ErrHostKey, ssh.ErrConnectionLost, ssh.ErrForwardingRefused}
	return func(ctx context.Context, address string) (net.Conn, error) {
		conn, err := dial(ctx, address)
		if err != nil && !slices.ContainsFunc(sshFailures, func(class error) bool { return errors.Is(err, class) }) {
			giveUp()
		}
		return conn, err
	}
}

// firstCause keeps the failure of the proper way; those of the detours only repeat it.
func firstCause(err error) error {
	var all interface{ Unwrap() []error }
	if errors.As(err, &all) {
		return all.Unwrap()[0]
	}
	return err
}

// DialFrom opens connections from a host, or from the admin node where its sshd forbids that.
func (s *Site) DialFrom(h *state.Host) etcd.DialFunc {
	return func(ctx context.Context, address string) (net.Conn, error) {
		conn, err := s.SSH(h).Dial(ctx, address)
		if !errors.Is(err, ssh.ErrForwardingRefused) {
			return conn, err
		}
		conn, directErr := dialDirect(ctx, address)
		if directErr != nil {
			return nil, fmt.Errorf("%w; and directly: %w", err, directErr)
		}
		return conn, nil
	}
}

func dialDirect(ctx context.Context, address string) (net.Conn, error) {
	return new(net.Dialer).DialContext(ctx, "tcp", address)
}
