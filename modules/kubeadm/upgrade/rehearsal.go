package upgrade

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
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
	rehearsed, err := c.rehearse(ctx, r, node, server, patches, inheritedProxies(server, present))
	return textsOf(rehearsed), err
}

// inheritedProxies returns the environment from which kubeadm gave all three components their proxy settings.
// It is empty for each variable that today's login must not add.
func inheritedProxies(server manifest, present Manifests) map[string]string {
	env := map[string]string{}
	for _, name := range []string{"http_proxy", "https_proxy", "no_proxy", "ftp_proxy", "all_proxy"} {
		env[name], env[strings.ToUpper(name)] = "", ""
	}
	for name, value := range server.proxyEnv() {
		shared := true
		for _, other := range []string{layout.ControllerManager, layout.Scheduler} {
			m, _ := parseManifest(present[other]) // one that is damaged shares nothing
			shared = shared && slices.Contains(m.settings(), setting{"variable " + name, value})
		}
		if shared {
			env[name] = value
		}
	}
	return env
}

func (c Config) rehearse(ctx context.Context, r host.Runner, node string, server manifest, patches string, env map[string]string) (map[string]manifest, error) {
	nodeConfig, err := c.forNode(node, server, patches)
	if err != nil {
		return nil, err
	}
	env["ORCHD_PKI"] = cmp.Or(c.CertificatesDir, layout.PKIDir)
	rehearsed, err := readManifests(ctx, r, ssh.Command{Script: layout.SearchPath + manifestsScript + "rehearsed", Stdin: nodeConfig, Env: env})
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
