package settings

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	corev1 "k8s.io/api/core/v1"

	"orchd/modules/kubeadm"
	"orchd/modules/kubeadm/layout"
)

// OnHost follows a path in a container through the innermost mount that holds it.
func OnHost(pod *corev1.Pod, inside string) string {
	found, longest := inside, 0
	for _, container := range pod.Spec.Containers {
		for _, mount := range container.VolumeMounts {
			point := path.Clean(mount.MountPath)
			i := slices.IndexFunc(pod.Spec.Volumes, func(v corev1.Volume) bool { return v.Name == mount.Name && v.HostPath != nil })
			if rest, within := strings.CutPrefix(inside+"/", point+"/"); within && i >= 0 && len(point) > longest {
				found, longest = path.Join(pod.Spec.Volumes[i].HostPath.Path, mount.SubPath, rest), len(point)
			}
		}
	}
	return found
}

// A Pod is what a rescue needs of a static pod's manifest.
type Pod struct {
	Image string
	// Words is its command line.
	Words []string
	Flags map[string]string
	// Health is the URL of its probe, and is empty if it has none.
	Health string

	parsed staticPod
}

// ReadPod fails for a manifest that the kubelet could not run.
func ReadPod(name string, manifest []byte) (Pod, error) {
	if len(manifest) == 0 {
		return Pod{}, errors.New(layout.Manifest(name) + " is missing")
	}
	parsed, err := parsePod(name, manifest)
	if err != nil {
		return Pod{}, err
	}
	pod := Pod{Image: parsed.container().Image, Words: slices.Concat(parsed.container().Command, parsed.container().Args), parsed: parsed}
	pod.Health, _ = podHealth(name, manifest) // else empty
	pod.Flags, err = kubeadm.PodFlags(manifest)
	return pod, err
}

// Path returns where on the host the file of a flag is, or "".
func (p Pod) Path(flag string) string {
	if p.Flags[flag] == "" {
		return ""
	}
	return OnHost(&p.parsed.Pod, path.Clean(p.Flags[flag]))
}

// Tag returns that of its image.
func (p Pod) Tag() string {
	name, _, _ := strings.Cut(path.Base(p.Image), "@")
	_, tag, _ := strings.Cut(name, ":")
	return tag
}

// WithFlags returns a manifest in which the flags have these values.
func WithFlags(name string, manifest []byte, flags map[string]string) ([]byte, error) {
	pod, err := parsePod(name, manifest)
	if err != nil {
		return nil, err
	}
	field, words := "command", pod.container().Command
	if len(pod.container().Args) > 0 {
		field, words = "args", pod.container().Args
	}
	// The last of two flags counts, so one that is written otherwise may stay.
	for _, flag := range slices.Sorted(maps.Keys(flags)) {
		words = append(slices.DeleteFunc(words, func(word string) bool { return strings.HasPrefix(word, "--"+flag+"=") }), "--"+flag+"="+flags[flag])
	}
	patch, err := jsonpatch.DecodePatch(fmt.Appendf(nil, `[{"op": "add", "path": "/spec/containers/%d/%s", "value": %s}]`, pod.main, field, encode(words)))
	if err != nil {
		return nil, err
	}
	return editYAML(manifest, patch.Apply)
}

// WithImage returns a manifest whose main container has that image.
func WithImage(name string, manifest []byte, image string) ([]byte, error) {
	pod, err := parsePod(name, manifest)
	if err != nil {
		return nil, err
	}
	patch, err := jsonpatch.DecodePatch(fmt.Appendf(nil, `[{"op": "add", "path": "/spec/containers/%d/image", "value": %s}]`, pod.main, encode(image)))
	if err != nil {
		return nil, err
	}
	return editYAML(manifest, patch.Apply)
}

// SamePod reports whether both manifests can be read, and describe the same pod.
func SamePod(name string, a, b []byte) bool {
	one, errA := parsePod(name, a)
	other, errB := parsePod(name, b)
	return errA == nil && errB == nil && bytes.Equal(encode(one.Spec), encode(other.Spec))
}
