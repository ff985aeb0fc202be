package settings

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/yaml"

	"orchd/engine/state"
	"orchd/modules/kubeadm/layout"
	"orchd/modules/kubeadm/upgrade"
)

// A staticPod is a manifest, and the container in it that has the pod's name.
type staticPod struct {
	corev1.Pod
	main int
}

func parsePod(name string, manifest []byte) (staticPod, error) {
	var p staticPod
	if err := yaml.Unmarshal(manifest, &p.Pod); err != nil {
		return p, fmt.Errorf("%s: %w", layout.Manifest(name), err)
	}
	if p.main = slices.IndexFunc(p.Spec.Containers, func(c corev1.Container) bool { return c.Name == name }); p.main < 0 {
		return p, fmt.Errorf("%s has no container %s", layout.Manifest(name), name)
	}
	return p, nil
}

func (p staticPod) container() corev1.Container { return p.Spec.Containers[p.main] }

func (c *Configuration) rehearse(ctx context.Context, h *state.Host, configuration json.RawMessage, present upgrade.Manifests) (upgrade.Manifests, error) {
	config, err := upgrade.ParseConfig(string(configuration))
	if err != nil {
		return nil, err
	}
	return config.Rehearse(ctx, c.site.SSH(h), h.Name, present, c.patches)
}

func (c *Configuration) manifestChanges(ctx context.Context, h *state.Host) (changes []Change, err error) {
	present, err := upgrade.PresentManifests(ctx, c.site.SSH(h))
	if err != nil {
		return nil, err
	}
	wanted, err := c.rehearse(ctx, h, c.Kubeadm.wanted, present)
	if err != nil {
		return nil, err
	}
	published := wanted
	if len(c.Kubeadm.Differences()) > 0 {
		if published, err = c.rehearse(ctx, h, c.Kubeadm.published, present); err != nil {
			return nil, err
		}
	}
	lists, _ := namedListsOf(c.pillar.Kubeadm) // Load has judged them
	for _, component := range components {
		name := component.pod
		if present[name] == nil || wanted[name] == nil {
			continue
		}
		change, err := manifestChange(name, present[name], published[name], wanted[name], mentioned(lists, component.section))
		if err != nil {
			return nil, err
		}
		if len(change.Settings) > 0 {
			changes = append(changes, change)
		}
	}
	return changes, nil
}

// mentioned names the settings of which the pillar speaks, as upgrade.LostSettings does.
func mentioned(lists map[string][]entry, section string) (settings []string) {
	for _, e := range lists[section+"."+flagsKey] {
		settings = append(settings, "flag --"+e.name)
	}
	for _, e := range lists[section+"."+envKey] {
		settings = append(settings, "variable "+e.name)
	}
	for _, e := range lists[section+"."+volumesKey] {
		path, _ := asText(e.fields["mountPath"])
		settings = append(settings, "mount "+path)
	}
	return settings
}

func manifestChange(name string, present, published, wanted []byte, mentioned []string) (Change, error) {
	change := Change{Component: name, Path: layout.Manifest(name), Old: present}
	var err error
	if change.New, err = keepOwn(name, present, wanted); err != nil {
		return change, err
	}
	// All three have just been parsed, or come from kubeadm.
	lost, _ := upgrade.LostSettings(present, change.New)
	gained, _ := upgrade.LostSettings(change.New, present)
	unpublished, _ := upgrade.LostSettings(present, published)
	old, _ := parsePod(name, present)
	fresh, _ := parsePod(name, change.New)
	change.Settings = slices.Compact(slices.Sorted(slices.Values(slices.Concat(lost, gained, old.finerDifferences(fresh)))))
	change.obstacle = old.checkMounts(change.Settings)
	change.Edits = slices.DeleteFunc(slices.Compact(lost), func(setting string) bool {
		return slices.Contains(mentioned, setting) || !slices.Contains(unpublished, setting)
	})
	return change, nil
}

// finerDifferences names the mounts and variables that both pods have, but not in the same way.
func (p staticPod) finerDifferences(other staticPod) (settings []string) {
	ours, theirs := p.manners(), other.manners()
	for setting, manner := range ours {
		if theirs[setting] != "" && theirs[setting] != manner {
			settings = append(settings, setting)
		}
	}
	return settings
}

func (p staticPod) manners() map[string]string {
	manners := map[string]string{}
	for _, mount := range p.container().VolumeMounts {
		var kind corev1.HostPathType
		if i := slices.IndexFunc(p.Spec.Volumes, func(v corev1.Volume) bool { return v.Name == mount.Name && v.HostPath != nil }); i >= 0 {
			kind = ptr.Deref(p.Spec.Volumes[i].HostPath.Type, "")
		}
		manners["mount "+mount.MountPath] = fmt.Sprint(mount.ReadOnly, kind)
	}
	for _, variable := range p.container().Env {
		manners["variable "+variable.Name] = string(encode(variable.ValueFrom))
	}
	return manners
}

// checkMounts refuses to change what lies behind the path of a flag that is fixed, as etcd's data does.
func (p staticPod) checkMounts(settings []string) (refusals error) {
	for _, flag := range slices.Concat(p.container().Command, p.container().Args) {
		name, value, _ := strings.Cut(flag, "=")
		for _, setting := range settings {
			if point, isMount := strings.CutPrefix(setting, "mount "); isMount && whyFixed(name) != "" && strings.HasPrefix(value+"/", path.Clean(point)+"/") {
				refusals = errors.Join(refusals, fmt.Errorf("the %s of %s cannot be changed safely, since it holds the %s: %s", setting, p.container().Name, name, whyFixed(name)))
			}
		}
	}
	return refusals
}

// keepOwn gives a rehearsed manifest the image and the stamp of the present one, and those of its flags that only tell how it was made.
// Without its --initial-cluster, an etcd member that lost its data would found a cluster of its own.
func keepOwn(name string, present, rehearsed []byte) ([]byte, error) {
	old, err := parsePod(name, present)
	if err != nil {
		return nil, err
	}
	fresh, err := parsePod(name, rehearsed)
	if err != nil {
		return nil, err
	}
	command := slices.DeleteFunc(fresh.container().Command, upgrade.VariesByItself)
	for _, flag := range slices.Concat(old.container().Command, old.container().Args) {
		overridden := slices.ContainsFunc(command, func(other string) bool { return flagName(other) == flagName(flag) })
		if upgrade.VariesByItself(flag) && !overridden {
			place := 1 + slices.IndexFunc(append(slices.Clone(command[1:]), "~"), func(other string) bool { return flagName(other) > flagName(flag) })
			command = slices.Insert(command, place, flag)
		}
	}
	patch, err := jsonpatch.DecodePatch(fmt.Appendf(nil,
		`[{"op": "add", "path": "/spec/containers/%d/command", "value": %s}, {"op": "add", "path": "/spec/containers/%[1]d/image", "value": %[3]s}]`,
		fresh.main, encode(command), encode(old.container().Image)))
	if err != nil {
		return nil, err
	}
	kept, err := editYAML(rehearsed, patch.Apply)
	if stamp := old.Annotations[stampAnnotation]; stamp != "" && err == nil {
		return stamped(kept, stamp)
	}
	return kept, err
}

// stampAnnotation makes the kubelet start a new pod, and tells that pod from the old.
const stampAnnotation = "orchd.io/swap"

func stamped(manifest []byte, stamp string) ([]byte, error) {
	return editYAML(manifest, func(document []byte) ([]byte, error) {
		return merge(document, fmt.Appendf(nil, `{"metadata": {"annotations": {%q: %s}}}`, stampAnnotation, encode(stamp)))
	})
}

// editYAML lays its result out as kubeadm does.
func editYAML(text []byte, edit func(document []byte) ([]byte, error)) ([]byte, error) {
	document, err := yaml.YAMLToJSON(text)
	if err == nil {
		document, err = edit(document)
	}
	if err != nil {
		return nil, err
	}
	return yaml.JSONToYAML(document)
}
