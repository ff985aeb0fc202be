package upgrade

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"orchd/modules/host"
)

// What kubeadm itself writes at one time and not at another, so that its loss is nobody's edit.
var (
	// These matter only when a member first starts, and differ between `init`, `join` and `upgrade`.
	bootstrapFlags = []string{"flag --initial-cluster", "flag --initial-cluster-state"}
	// These depend on the version of etcd.
	versionedFlags = []string{
		"--experimental-initial-corrupt-check=true", "--experimental-watch-progress-notify-interval=5s",
		"--feature-gates=InitialCorruptCheck=true", "--watch-progress-notify-interval=5s",
	}
	// The trust stores are mounted if the host has them, and the folder of flexvolume's plugins only before 1.36.
	ownMounts = []string{
		"/etc/pki", "/etc/pki/ca-trust", "/etc/pki/tls/certs",
		"/etc/ca-certificates", "/usr/share/ca-certificates", "/usr/local/share/ca-certificates",
		"/usr/libexec/kubernetes/kubelet-plugins/volume/exec",
	}
)

// LostEdits compares a control plane's manifests with those that its kubeadm would write from the
// configuration and the patches. It returns a line for each manifest that would lose something,
// which names no value, since flags may hold secrets.
func LostEdits(ctx context.Context, r host.Runner, node string, config Config, patches string) ([]string, error) {
	edits, err := FindEdits(ctx, r, node, config, patches)
	return edits.Lines(), err
}

// Edits names, for each manifest, the settings that kubeadm would not write.
type Edits map[string][]string

// Lines has one for each manifest with an edit.
func (e Edits) Lines() (lines []string) {
	for _, name := range slices.Sorted(maps.Keys(e)) {
		if len(e[name]) > 0 {
			lines = append(lines, name+".yaml: "+strings.Join(e[name], ", "))
		}
	}
	return lines
}

// KeepShared drops the edits that other lacks.
func (e Edits) KeepShared(other Edits) {
	for name := range e {
		e[name] = slices.DeleteFunc(e[name], func(edit string) bool { return !slices.Contains(other[name], edit) })
	}
}

// FindEdits is LostEdits before it is put into lines.
func FindEdits(ctx context.Context, r host.Runner, node string, config Config, patches string) (Edits, error) {
	present, err := presentManifests(ctx, r)
	if err != nil {
		return nil, fmt.Errorf("read the manifests: %w", err)
	}
	rehearsed, err := config.rehearse(ctx, r, node, present[apiServer], patches, present[apiServer].proxyEnv())
	if err != nil {
		return nil, err
	}
	edits := Edits{}
	for name := range rehearsed {
		edits[name] = lostSettings(present[name], rehearsed[name])
	}
	return edits, nil
}

// A setting is one thing that a manifest says.
type setting struct{ name, value string }

func lostSettings(present, rehearsed manifest) (lost []string) {
	kept := rehearsed.settings()
	for _, s := range present.settings() {
		if slices.Contains(kept, s) || s.isKubeadms() {
			continue
		}
		if slices.ContainsFunc(kept, func(k setting) bool { return k.name == s.name }) {
			s.name += " (its value)"
		}
		if !slices.Contains(lost, s.name) {
			lost = append(lost, s.name)
		}
	}
	return lost
}

func (s setting) isKubeadms() bool {
	return slices.Contains(bootstrapFlags, s.name) ||
		slices.Contains(versionedFlags, strings.TrimPrefix(s.name, "flag ")+"="+s.value) ||
		s.name == "mount "+s.value && slices.Contains(ownMounts, s.value)
}

func (m manifest) settings() (all []setting) {
	hostPaths := map[string]string{}
	for _, volume := range m.Spec.Volumes {
		hostPaths[volume.Name] = volume.HostPath.Path
	}
	for _, c := range slices.Concat(m.Spec.Containers, m.Spec.InitContainers) {
		all = append(append(all, setting{name: "container " + c.Name}), c.flags()...)
		for _, mount := range c.VolumeMounts {
			all = append(all, setting{"mount " + mount.MountPath, hostPaths[mount.Name]})
		}
		for _, variable := range c.Env {
			all = append(all, setting{"variable " + variable.Name, variable.Value})
		}
		for _, name := range slices.Sorted(maps.Keys(c.Resources.Requests)) {
			all = append(all, setting{name + " request", c.Resources.Requests[name]})
		}
		for _, name := range slices.Sorted(maps.Keys(c.Resources.Limits)) {
			all = append(all, setting{name + " limit", c.Resources.Limits[name]})
		}
	}
	for _, alias := range m.Spec.HostAliases {
		all = append(all, setting{"host alias " + alias.IP, strings.Join(alias.Hostnames, " ")})
	}
	return all
}

// flags reads --a=b, --a b and --a, which means --a=true.
func (c container) flags() (flags []setting) {
	words := slices.Concat(c.Command, c.Args)
	for i, word := range words {
		if !strings.HasPrefix(word, "-") {
			continue
		}
		name, value, joined := strings.Cut(word, "=")
		if !joined {
			value = "true"
			if i+1 < len(words) && !strings.HasPrefix(words[i+1], "-") {
				value = words[i+1]
			}
		}
		flags = append(flags, setting{"flag " + name, value})
	}
	return flags
}

// EditsError refuses to lose what LostEdits has found.
func EditsError(node string, lost []string) error {
	return fmt.Errorf("kubeadm would drop these edits to the manifests on %s:\n  %s\n"+
		"move them into ConfigMap kube-system/kubeadm-config or into a folder named with patches=, or give them up with discard_edits=true",
		node, strings.Join(lost, "\n  "))
}
