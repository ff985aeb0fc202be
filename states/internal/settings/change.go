package settings

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"orchd/engine/state"
	"orchd/modules/abridge"
	"orchd/modules/host"
	"orchd/modules/ssh"
)

// A Change brings one component's file to what is wanted.
type Change struct {
	// Component is the name of a static pod, or Kubelet.
	Component, Path string
	Old, New        []byte
	// Settings names what differs, without values, which may be secret.
	Settings []string
	// Edits are those of the settings that only the host has, and that the change would lose.
	Edits []string

	// obstacle is why the change would have no effect.
	obstacle error
}

func (c Change) String() string { return describe(c.Component, c.Settings) }

func describe(subject string, settings []string) string {
	return subject + ": " + abridge.Join(settings, ", ")
}

// Changes looks at a Node, and returns what it needs in the order in which that is to be done.
func (c *Configuration) Changes(ctx context.Context, h *state.Host) ([]Change, error) {
	report, err := host.Execute(ctx, c.site.SSH(h), ssh.Command{Script: KubeletScript(c.patches), OutputLimit: outputLimit})
	if err != nil {
		return nil, fmt.Errorf("looking at the kubelet: %w", err)
	}
	return c.ChangesAfter(ctx, h, report)
}

// ChangesAfter is Changes for a caller that has run KubeletScript. It contacts only a control plane.
func (c *Configuration) ChangesAfter(ctx context.Context, h *state.Host, report string) (changes []Change, err error) {
	if h.HasRole(state.RoleControlPlane) {
		if changes, err = c.manifestChanges(ctx, h); err != nil {
			return nil, err
		}
	}
	change, err := c.KubeletChange(h, parseKubelet(report))
	if len(change.Settings) > 0 {
		changes = append(changes, change)
	}
	return changes, err
}

// fixed holds the settings that cannot differ between nodes, or between a node's past and its present, and why.
var fixed = []struct {
	why      string
	settings []string
}{
	{"the addresses of pods and Services would have to change", []string{
		"--service-cluster-ip-range", "--cluster-cidr", "--node-cidr-mask-size", "--node-cidr-mask-size-ipv4", "--node-cidr-mask-size-ipv6",
		"--allocate-node-cidrs", "clusterDomain", "podCIDR",
	}},
	{"the other API servers, and this one after a revert, could not read what it writes", []string{
		"--encryption-provider-config", "--etcd-servers", "--etcd-servers-overrides", "--etcd-prefix", "--storage-backend", "--storage-media-type",
	}},
	{"the tokens and certificates in use would stop working", []string{
		"--service-account-issuer", "--service-account-key-file", "--service-account-signing-key-file", "--service-account-private-key-file",
		"--client-ca-file", "--root-ca-file", "--trusted-ca-file", "--peer-trusted-ca-file",
	}},
	{"others would no longer find it", []string{
		"--advertise-address", "--secure-port", "--name", "--initial-advertise-peer-urls", "--listen-peer-urls", "--advertise-client-urls",
	}},
	{"etcd would lose its data or its peers", []string{"--data-dir", "--wal-dir", "--force-new-cluster"}},
	{"the runtime, or the kubelet's own state, would have to change with it", []string{
		"cgroupDriver", "cgroupRoot", "cgroupsPerQOS", "containerRuntimeEndpoint", "cpuManagerPolicy", "memoryManagerPolicy", "staticPodPath",
	}},
}

func whyFixed(setting string) string {
	for _, f := range fixed {
		if slices.Contains(f.settings, setting) {
			return f.why
		}
	}
	return ""
}

// Refusal says why the change must not be made, or returns nil.
func (c Change) Refusal(node string, discardEdits bool) error {
	refusals := []error{c.obstacle}
	for _, setting := range c.Settings {
		if why := whyFixed(strings.TrimPrefix(setting, "flag ")); why != "" {
			refusals = append(refusals, fmt.Errorf("%s of %s on %s cannot be changed safely: %s", setting, c.Component, node, why))
		}
	}
	if len(c.Edits) > 0 && !discardEdits {
		refusals = append(refusals, fmt.Errorf("%s on %s has settings that neither the cluster's configuration nor the pillar has: %s; "+
			"put them into the pillar, name a folder of patches with patches=, or give them up with discard_edits=true",
			c.Component, node, strings.Join(c.Edits, ", ")))
	}
	return errors.Join(refusals...)
}
