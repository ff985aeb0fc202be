package kubeadm

import (
	"context"
	"errors"
	"strings"

	"orchd/modules/host"
	"orchd/modules/ssh"
)

// Socket returns the URL of the runtime that a Node's kubelet uses.
func Socket(ctx context.Context, r host.Runner) (string, error) {
	output, err := host.Execute(ctx, r, ssh.Command{Script: runtimeScript + "own_socket; usual_sockets"})
	if socket, _, _ := strings.Cut(output, "\n"); socket != "" || err != nil {
		return socket, err
	}
	return "", errors.New("no container runtime's socket was found")
}
