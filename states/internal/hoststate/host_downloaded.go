package hoststate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"orchd/engine/state"
	"orchd/modules/abridge"
	"orchd/modules/host"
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
	Ignore      bool          `yaml:"ignore" doc:"Pass over a step for which the solver finds no way, and only warn of an image that cannot be pulled."`
	Timeout     time.Duration `yaml:"timeout" doc:"How long it may take."`

	machines machines
}

func (d *hostDownloaded) Validate() error {
	for _, image := range d.Images {
		if !images.Valid(image) {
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
	steps := stepsOnThisMachine(call)
	later := steps[slices.Index(steps, state.State(d))+1:]
	for _, step := range later {
		if step, ok := step.(packageStep); ok {
			got, err := d.packagesOf(ctx, call, step)
			if err != nil {
				return "", nil, fmt.Errorf("download the packages: %w", errors.Join(context.Cause(ctx), err))
			}
			packages = append(packages, got...)
		}
	}
	pulled, warnings, err := d.pull(ctx, call, later)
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
			err = d.machines.versions(call.Run).NoteLate(call.Host, step.key(), resolution)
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
