package hoststate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"orchd/engine/state"
	"orchd/modules/abridge"
	"orchd/modules/host"
	"orchd/modules/kubeadm/layout"
	"orchd/states/internal/images"
	"orchd/states/internal/kit"
	"orchd/states/internal/versionset"
)

func hostDownloadedKind(m machines) kit.Kind {
	return kit.Kind{
		Name: "host.downloaded",
		Doc: "Downloads the packages that the host's later steps install, and the images of the static pods that they write. It installs and restarts nothing, " +
			"and begins a few hosts ahead. With pkg.installable as a pre-check, it holds the whole run to the versions that were on offer then.",
		Scope:  state.Targeted,
		Traits: state.Looks | state.Login,
		New:    func() state.State { return &hostDownloaded{machines: m, Timeout: time.Hour} },
	}
}

type hostDownloaded struct {
	state.Probe `yaml:"-"`
	Images      []string      `yaml:"images" doc:"More images to pull."`
	Ignore      bool          `yaml:"ignore" doc:"Pass over a step for which the solver finds no way."`
	Timeout     time.Duration `yaml:"timeout" doc:"How long it may take."`

	machines machines
}

var imagePattern = regexp.MustCompile(`^[\w[][\w.:/@+[\]-]*$`)

func (d *hostDownloaded) Validate() error {
	for _, image := range d.Images {
		if !imagePattern.MatchString(image) {
			return fmt.Errorf("images: %q is not the name of an image", image)
		}
	}
	return validateTimeout(d.Timeout)
}

func (d *hostDownloaded) Anticipate(ctx context.Context, call *state.Call) {
	_, _, _ = d.download(ctx, call) // Check says what there is to say.
}

func (d *hostDownloaded) Check(ctx context.Context, call *state.Call) (state.Verdict, error) {
	note, warnings, err := d.download(ctx, call)
	if err != nil {
		return state.Verdict{}, finalIfUntrusted(err)
	}
	kit.WarnAll(call, warnings)
	return kit.Satisfied(cmp.Or(note, "nothing to download"))
}

func (d *hostDownloaded) download(ctx context.Context, call *state.Call) (note string, warnings []string, err error) {
	ctx, cancel := context.WithTimeoutCause(ctx, d.Timeout, fmt.Errorf("timed out after %s", d.Timeout))
	defer cancel()
	var packages []host.Package
	wanted := slices.Clone(d.Images)
	steps := stepsOnThisMachine(call)
	for _, step := range steps[slices.Index(steps, state.State(d))+1:] {
		wanted = append(wanted, staticPodImages(step)...)
		if step, ok := step.(packageStep); ok {
			got, err := d.packagesOf(ctx, call, step)
			if err != nil {
				return "", nil, fmt.Errorf("download the packages: %w", errors.Join(context.Cause(ctx), err))
			}
			packages = append(packages, got...)
		}
	}
	pulled, warnings, err := d.pull(ctx, call, wanted)
	return clauses(clause("has the packages", packages), clause("has the images", pulled)), warnings, err
}

func (d *hostDownloaded) packagesOf(ctx context.Context, call *state.Call, step packageStep) ([]host.Package, error) {
	conn := d.machines.connect(call.Host)
	t, due, err := step.transaction(ctx, call)
	if !due {
		return nil, err
	}
	confined, err := confine(ctx, d.machines, call, step, t)
	if errors.Is(err, versionset.ErrUnknown) {
		resolution, unresolved := t.Resolve(ctx, conn, true)
		if unresolved != nil && !isConnectionError(unresolved) && (d.Ignore || mayBeMendedFirst(call, step)) {
			return nil, nil
		}
		if err = unresolved; err == nil {
			err = d.machines.versions(call.Run).Note(call.Host, step.key(), resolution)
		}
		if err == nil {
			confined, err = confine(ctx, d.machines, call, step, t)
		}
	}
	if err != nil || len(confined.Packages) == 0 {
		return nil, err
	}
	call.Waiting("the download of %s", abridge.Join(confined.Packages, ", "))
	// The old versions, which a rollback needs, take about as much again.
	if err := confined.Download(ctx, conn, 2*confined.Bytes); err != nil {
		return nil, err
	}
	return confined.Packages, keeper(call).FetchOld(ctx, conn, confined.Packages)
}

// pull only warns of an image that the kubelet may be able to get by itself.
func (d *hostDownloaded) pull(ctx context.Context, call *state.Call, wanted []string) (pulled, warnings []string, err error) {
	if len(wanted) == 0 {
		return nil, nil, nil
	}
	socket, err := d.machines.runtimeSocket(ctx, call.Host)
	if socket == "" {
		return nil, nil, err
	}
	for _, image := range slices.Compact(slices.Sorted(slices.Values(wanted))) {
		call.Waiting("the pull of %s", image)
		switch err := images.Pull(ctx, d.machines.connect(call.Host), socket, image); {
		case err == nil:
			pulled = append(pulled, image)
		case errors.Is(err, images.ErrNoTool), errors.Is(err, images.ErrNeedsLogin):
			warnings = append(warnings, fmt.Sprintf("it is left to the kubelet, since %v", err))
		default:
			return nil, nil, err
		}
	}
	return pulled, warnings, nil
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
			if container.ImagePullPolicy != corev1.PullNever && imagePattern.MatchString(container.Image) {
				found = append(found, container.Image)
			}
		}
	}
	return found
}
