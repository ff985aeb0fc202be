package upgrade

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"orchd/modules/host"
	"orchd/modules/kubeadm/layout"
	"orchd/modules/ssh"
)

// Manifests holds the text of a control plane's static pods, by their names.
type Manifests map[string][]byte

func textsOf(manifests map[string]manifest) Manifests {
	texts := Manifests{}
	for name, m := range manifests {
		texts[name] = m.text
	}
	return texts
}

// PresentManifests reads those that are kubeadm's to write.
func PresentManifests(ctx context.Context, r host.Runner) (Manifests, error) {
	present, err := presentManifests(ctx, r)
	if err != nil {
		return nil, fmt.Errorf("read the manifests: %w", err)
	}
	return textsOf(present), nil
}

// ForNode returns the file that kubeadm needs to work on the control plane with those manifests.
func (c Config) ForNode(node string, present Manifests) (string, error) {
	server, err := parseManifest(present[apiServer])
	if err != nil {
		return "", err
	}
	return c.forNode(node, server, "")
}

// Rehearse returns the manifests that the host's kubeadm would write in place of the present ones. It changes nothing.
func (c Config) Rehearse(ctx context.Context, r host.Runner, node string, present Manifests, patches string) (Manifests, error) {
	server, err := parseManifest(present[apiServer])
	if err != nil {
		return nil, err
	}
	rehearsed, err := c.rehearse(ctx, r, node, server, patches)
	return textsOf(rehearsed), err
}

func (c Config) rehearse(ctx context.Context, r host.Runner, node string, server manifest, patches string) (map[string]manifest, error) {
	nodeConfig, err := c.forNode(node, server, patches)
	if err != nil {
		return nil, err
	}
	rehearsed, err := readManifests(ctx, r, ssh.Command{Script: layout.SearchPath + manifestsScript + "rehearsed", Stdin: nodeConfig, Env: server.proxyEnv()})
	if err != nil {
		return nil, fmt.Errorf("ask kubeadm which manifests it would write: %w", err)
	}
	if _, written := rehearsed[apiServer]; !written {
		return nil, fmt.Errorf("kubeadm's dry run wrote no %s.yaml to compare with", apiServer)
	}
	return rehearsed, nil
}

// LostSettings names what one manifest says and another does not, as in "flag --event-ttl". It gives no value.
func LostSettings(from, to []byte) ([]string, error) {
	a, errA := parseManifest(from)
	b, errB := parseManifest(to)
	lost := lostSettings(a, b)
	for i := range lost {
		lost[i] = strings.TrimSuffix(lost[i], " (its value)")
	}
	return lost, errors.Join(errA, errB)
}

// VariesByItself reports whether kubeadm writes the --flag=value at one time and not at another.
func VariesByItself(flag string) bool {
	name, value, _ := strings.Cut(flag, "=")
	return setting{"flag " + name, value}.isKubeadms()
}
