package hoststate

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"orchd/engine/state"
	"orchd/modules/kubeadm/layout"
	"orchd/states/internal/images"
)

// pull only warns of an image that the kubelet may be able to get by itself.
func (d *hostDownloaded) pull(ctx context.Context, call *state.Call, later []state.State) (pulled, warnings []string, err error) {
	wanted := slices.Clone(d.Images)
	for _, step := range later {
		wanted = append(wanted, staticPodImages(step)...)
	}
	if len(wanted) == 0 {
		return nil, nil, nil
	}
	socket, err := d.machines.runtimeSocket(ctx, call.Host)
	if socket == "" {
		return nil, []string{"no image is pulled, since no kubelet on the host says which runtime it uses"}, err
	}
	for _, image := range slices.Compact(slices.Sorted(slices.Values(wanted))) {
		call.Waiting("the pull of %s", image)
		switch err := images.Pull(ctx, d.machines.connect(call.Host), socket, image); {
		case err == nil:
			pulled = append(pulled, image)
		case errors.Is(err, images.ErrNoTool), errors.Is(err, images.ErrNeedsLogin), d.Ignore,
			!slices.Contains(d.Images, image) && (call.Host.Unfinished || call.Host.Down != "" || slices.ContainsFunc(later, mayMendPulls)):
			warnings = append(warnings, fmt.Sprintf("it is left to the kubelet, since %v", err))
		default:
			return nil, nil, err
		}
	}
	return pulled, warnings, nil
}

// mayMendPulls reports whether the step may bring a registry's certificate, a mirror, or the image itself.
func mayMendPulls(step state.State) bool {
	switch step.(type) {
	case *cmdRun, *pkgInstalled:
		return true
	}
	return slices.ContainsFunc(pathsChangedBy(step), func(name string) bool { return path.Dir(name) != layout.ManifestDir })
}

func staticPodImages(step state.State) (found []string) {
	switch step := step.(type) {
	case *filesManaged:
		for _, file := range step.each {
			found = append(found, staticPodImages(file)...)
		}
	case *fileManaged:
		var pod corev1.Pod
		// What is no pod is for the kubelet to refuse.
		if path.Dir(step.Path) != layout.ManifestDir || yaml.Unmarshal([]byte(step.file().Content), &pod) != nil {
			return nil
		}
		for _, container := range slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers) {
			if container.ImagePullPolicy != corev1.PullNever && images.Valid(container.Image) {
				found = append(found, container.Image)
			}
		}
	}
	return found
}
