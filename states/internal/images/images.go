// Package images pulls container images on a host, and runs programs from them.
package images

import (
	"context"
	_ "crypto/sha256" // For the digests in images' names.
	_ "embed"         // For the shell text.
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/distribution/reference"

	"orchd/modules/host"
	"orchd/modules/kubeadm/layout"
	"orchd/modules/ssh"
)

//go:embed image.sh
var script string

// The statuses of a Command.
const (
	NoTool   = 3
	NoAnswer = 4
)

var (
	// ErrNoTool says that nothing on the host can pull an image.
	ErrNoTool = errors.New("the host has no crictl")
	// ErrNeedsLogin matches a registry's refusal. The kubelet may have logins that neither crictl nor ctr has.
	ErrNeedsLogin = errors.New("the registry wants a login")

	refusal = regexp.MustCompile(`(?i)authoriz|authentic|credentials|denied|forbidden`)
)

// Command runs a program of the image. socket is the runtime's.
func Command(socket, image string, words ...string) ssh.Command {
	return command(socket, image, "run "+ssh.QuoteAll(words))
}

func command(socket, image, call string) ssh.Command {
	// ctr fills in neither the registry nor the tag.
	full := image
	if named, err := reference.ParseDockerRef(image); err == nil {
		full = named.String()
	}
	return ssh.Command{
		Script: layout.SearchPath + script + call,
		Env:    map[string]string{"ORCHD_SOCKET": strings.TrimPrefix(socket, "unix://"), "ORCHD_IMAGE": image, "ORCHD_FULL_IMAGE": full},
	}
}

// Valid reports whether that can be the name of an image.
func Valid(image string) bool {
	_, err := reference.ParseDockerRef(image)
	return err == nil
}

// Pull gets the image unless the host has it.
func Pull(ctx context.Context, r host.Runner, socket, image string) error {
	result, err := r.Run(ctx, command(socket, image, "pull"))
	switch said := Shortened(strings.TrimSpace(result.Stdout)); {
	case err != nil:
	case result.Status == 0:
		return nil
	case result.Status == NoTool:
		err = ErrNoTool
	case refusal.MatchString(result.Stdout):
		err = fmt.Errorf("%w: %s", ErrNeedsLogin, said)
	default:
		err = errors.New(said)
	}
	return fmt.Errorf("%s cannot be pulled: %w", image, err)
}

// Shortened keeps the subject and the cause of an error that has been wrapped many times.
func Shortened(text string) string {
	const kept = 2
	parts := strings.Split(text, ": ")
	if len(parts) > kept+1 {
		parts = slices.Delete(parts, 1, len(parts)-kept)
	}
	return strings.Join(parts, ": ")
}
