package settings

import (
	"context"
	_ "embed" // For the shell text.
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"

	"orchd/engine/state"
	"orchd/modules/host"
	"orchd/modules/kubeadm/layout"
	"orchd/modules/ssh"
)

// Kubelet is the one Component that is no static pod.
const Kubelet = "kubelet"

const outputLimit = 1 << 20

//go:embed kubelet.sh
var kubeletScript string

// KubeletScript prints how a host's kubelet is set up. patches is a folder, or empty.
func KubeletScript(patches string) string {
	return "patches=" + ssh.Quote(patches) + "\n" + kubeletScript
}

// ownSettings are those that kubeadm works out for each node.
var ownSettings = []string{"resolvConf", "containerRuntimeEndpoint"}

const notRestarted = "it has not been restarted since its configuration changed"

// A KubeletReport is how a host's kubelet is set up.
type KubeletReport struct {
	// Arguments is its command line. It and flags are empty unless the kubelet runs.
	Arguments []string
	flags     map[string]string
	Config    []byte
	// patched names the settings that kubeadm's patches give this node.
	patched []string
	// newer says that the file has changed since the kubelet read it.
	newer bool
}

// ReadKubelet takes a folder of patches, or "".
func ReadKubelet(ctx context.Context, r host.Runner, patches string) (KubeletReport, error) {
	output, err := host.Execute(ctx, r, ssh.Command{Script: KubeletScript(patches), OutputLimit: outputLimit})
	return parseKubelet(output), err
}

func parseKubelet(output string) KubeletReport {
	report, last := KubeletReport{flags: map[string]string{}}, ""
	for line := range strings.Lines(output) {
		key, value, _ := strings.Cut(strings.TrimSuffix(line, "\n"), "=")
		if key == "argument" {
			report.Arguments = append(report.Arguments, value)
		}
		switch {
		case key == "config":
			report.Config, _ = base64.StdEncoding.DecodeString(value) // else it counts as missing
		case key == "patch":
			patch, _ := base64.StdEncoding.DecodeString(value) // else it names nothing
			report.patched = append(report.patched, patchedKeys(patch)...)
		case key == "newer":
			report.newer = true
		case key == "argument" && strings.HasPrefix(value, "--"):
			last, value, _ = strings.Cut(value, "=")
			report.flags[last] = value
		case key == "argument" && last != "":
			report.flags[last] = value
		}
	}
	return report
}

// patchedKeys returns the top-level keys that a merge patch or a JSON patch touches.
func patchedKeys(patch []byte) (keys []string) {
	var operations []struct{ Path string }
	if yaml.Unmarshal(patch, &operations) != nil {
		var fields object
		_ = yaml.Unmarshal(patch, &fields) // kubeadm reports one that is damaged
		return slices.Collect(maps.Keys(fields))
	}
	for _, operation := range operations {
		key, _, _ := strings.Cut(strings.TrimPrefix(operation.Path, "/"), "/")
		keys = append(keys, key)
	}
	return keys
}

func flagName(flag string) string {
	name, _, _ := strings.Cut(flag, "=")
	return name
}

// KubeletChange returns the file that the kubelet should have, also where that changes nothing.
func (c *Configuration) KubeletChange(h *state.Host, report KubeletReport) (Change, error) {
	change := Change{Component: Kubelet, Path: layout.KubeletConfig, Old: report.Config}
	if file := report.flags["--config"]; len(report.flags) > 0 && file != layout.KubeletConfig {
		return change, fmt.Errorf("its kubelet reads %q, and not kubeadm's %s", file, layout.KubeletConfig)
	}
	present, err := yaml.YAMLToJSON(report.Config)
	if _, isMap := asObject(present); err != nil || !isMap {
		return change, errors.Join(errors.New(layout.KubeletConfig+" is missing or damaged"), err)
	}
	wanted := c.Kubelet.published
	for _, key := range slices.Concat(ownSettings, report.patched) {
		if own := at(present, key); own != nil {
			if wanted, err = set(wanted, key, own); err != nil {
				return change, err
			}
		}
	}
	overlays := c.pillar.kubeletOverlays(h)
	if wanted, err = merge(wanted, overlays...); err != nil {
		return change, err
	}
	asked := map[string]string{}
	for _, overlay := range overlays {
		maps.Copy(asked, leaves(overlay))
	}
	has, published := leaves(present), leaves(c.Kubelet.published)
	change.Settings = differences(present, wanted)
	change.Edits = slices.DeleteFunc(slices.Clone(change.Settings), func(path string) bool {
		isAsked := slices.ContainsFunc(slices.Collect(maps.Keys(asked)), func(other string) bool { return under(path, other) })
		return isAsked || has[path] == "" || has[path] == published[path]
	})
	change.noteOverrides(h.Name, report.flags, asked)
	if report.newer && len(change.Settings) == 0 {
		change.Settings = []string{notRestarted}
	}
	change.New, err = yaml.JSONToYAML(wanted)
	return change, err
}

// noteOverrides finds the flags that would win over what the pillar asks, as --max-pods does over maxPods.
func (c *Change) noteOverrides(node string, flags, asked map[string]string) {
	for _, flag := range slices.Sorted(maps.Keys(flags)) {
		for _, path := range slices.Sorted(maps.Keys(asked)) {
			key, _, _ := strings.Cut(path, ".")
			// Feature gates are merged.
			if strings.EqualFold(strings.ReplaceAll(flag, "-", ""), key) && key != "featureGates" && asked[path] != "" && asked[path] != spelling(path, encode(flags[flag])) {
				c.Settings = append(c.Settings, "its flag "+flag+" overrides "+key)
				c.obstacle = errors.Join(c.obstacle, fmt.Errorf("the kubelet on %s runs with %s, which wins over %s; take that flag away first", node, flag, key))
				break
			}
		}
	}
}

// KubeletFile returns the kubelet's file with the pillar laid over it, and whether that changes it. It reads no ConfigMap.
func (p Pillar) KubeletFile(ctx context.Context, r host.Runner, h *state.Host) (file host.File, differs bool, err error) {
	files, err := host.ReadFiles(ctx, r, layout.KubeletConfig)
	if err != nil {
		return file, false, err
	}
	text, err := editYAML(files[0], func(present []byte) ([]byte, error) {
		wanted, err := merge(json.RawMessage(present), p.kubeletOverlays(h)...)
		differs = len(differences(present, wanted)) > 0
		return wanted, err
	})
	return host.File{Path: layout.KubeletConfig, Content: string(text)}, differs, err
}
