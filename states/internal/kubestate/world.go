package kubestate

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strings"

	"orchd/engine/state"
	"orchd/modules/kube"
	"orchd/modules/ssh"
	"orchd/states/internal/kit"
	"orchd/states/internal/proof"
	"orchd/states/site"
)

// A world is what these kinds need of the site.
type world interface {
	Kube() (*kube.Client, error)
	CheckMember(ctx context.Context, h *state.Host) error
	bootID(ctx context.Context, h *state.Host) (string, error)
	tunnel(h *state.Host) kube.Dialer
	prover() *proof.Prover
}

type liveSite struct{ *site.Site }

// bootID asks the host itself: the ID kept with a connection outlives a silent reboot.
func (s liveSite) bootID(ctx context.Context, h *state.Host) (string, error) {
	result, err := s.SSH(h).Run(ctx, ssh.Command{Script: "cat /proc/sys/kernel/random/boot_id"})
	switch {
	case errors.Is(err, ssh.ErrHostKey):
		return "", kube.Hopeless(err)
	case err != nil:
		return "", err
	case result.Status != 0:
		return "", fmt.Errorf("cannot read the boot ID of %s: %s", h.Name, strings.TrimSpace(result.Stderr))
	}
	return strings.TrimSpace(result.Stdout), nil
}

func (s liveSite) tunnel(h *state.Host) kube.Dialer {
	return func(ctx context.Context, address string) (net.Conn, error) { return s.SSH(h).Dial(ctx, address) }
}

func (s liveSite) prover() *proof.Prover { return proof.For(s.Site) }

// checkNode runs check on the call's Node. It is satisfied if the host is no Node, or the run has deleted that.
func checkNode(
	ctx context.Context, w world, call *state.Call, check func(*kube.Client, kube.Node) (state.Verdict, error),
) (state.Verdict, error) {
	client, err := w.Kube()
	if err != nil {
		return state.Verdict{}, err
	}
	node, err := client.Node(ctx, call.Host.Name)
	if noNode(call.Host, err) || errors.Is(err, kube.ErrNotFound) && call.Run.Does(state.RemovesNode, call.Host) {
		return kit.Satisfied("not a Node")
	}
	if err != nil {
		return state.Verdict{}, err
	}
	return check(client, node)
}

// noNode reports whether err only says that the host is rightly no Node.
// The inventory alone cannot tell, since a spare may have joined during the run.
func noNode(h *state.Host, err error) bool { return !h.Node && errors.Is(err, kube.ErrNotFound) }

func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}
