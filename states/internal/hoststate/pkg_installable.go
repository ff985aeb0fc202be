package hoststate

import (
	"context"
	"fmt"
	"regexp"
	"slices"

	"orchd/engine/state"
	"orchd/modules/abridge"
	"orchd/modules/host"
	"orchd/states/internal/kit"
)

func pkgInstallableKind(m machines) kit.Kind {
	return kit.Kind{
		Name:   "pkg.installable",
		Doc:    "Asks the host's package manager, in a dry run, whether the run's package steps would succeed. It notes the versions for host.downloaded.",
		Scope:  state.Targeted,
		Traits: state.Looks | state.Login,
		New:    func() state.State { return &pkgInstallable{machines: m} },
	}
}

type pkgInstallable struct {
	state.Probe `yaml:"-"`
	Ignore      bool `yaml:"ignore" doc:"Only warn of a step that would fail."`

	machines machines
}

func (p *pkgInstallable) Check(ctx context.Context, call *state.Call) (state.Verdict, error) {
	steps := stepsOnThisMachine(call)
	staged := call.Run.ID != "" && slices.ContainsFunc(steps, func(step state.State) bool { _, is := step.(*hostDownloaded); return is })
	for _, step := range steps {
		resolution, err := p.rehearse(ctx, call, step)
		switch {
		case err == nil && resolution != nil && staged:
			if err := p.machines.versions(call.Run).Note(call.Host, step.(packageStep).key(), *resolution); err != nil {
				return state.Verdict{}, err
			}
		case err == nil:
		case isConnectionError(err):
			return state.Verdict{}, finalIfUntrusted(err)
		case p.Ignore:
			call.Warn("%v", err)
		case mayBeMendedFirst(call, step):
			call.Warn("unless an earlier step mends this, %v", err)
		default:
			return state.Verdict{}, err
		}
	}
	return kit.Satisfied("")
}

// rehearse returns nil for a step that does not ask the package manager for anything.
func (p *pkgInstallable) rehearse(ctx context.Context, call *state.Call, step state.State) (*host.Resolution, error) {
	const cannotUpgrade = "its packages cannot be upgraded: %w"
	conn := p.machines.connect(call.Host)
	if staging := asStaging(step, call.Host); staging != nil {
		if _, err := stageable(ctx, conn, staging.Except); err != nil {
			return nil, fmt.Errorf(cannotUpgrade, err)
		}
	}
	asker, ok := step.(packageStep)
	if !ok {
		return nil, nil
	}
	t, due, err := asker.transaction(ctx, call)
	if !due {
		return nil, err
	}
	resolution, err := t.Resolve(ctx, conn, true)
	switch {
	case err == nil:
		return &resolution, nil
	case len(t.Install) > 0:
		return nil, fmt.Errorf("%s cannot be installed: %w", abridge.Join(t.Install, ", "), err)
	}
	return nil, fmt.Errorf(cannotUpgrade, err)
}

// asStaging returns nil unless the step asks the host's updater.
func asStaging(step state.State, h *state.Host) *pkgStaged {
	if upgrade, ok := step.(*pkgUpgraded); ok && hasUpdater(h) {
		return (*pkgStaged)(upgrade)
	}
	staging, _ := step.(*pkgStaged)
	return staging
}

var packageSettings = regexp.MustCompile(`^/etc/(apt|dnf|yum|yum\.repos\.d|zypp|pki/rpm-gpg)/|^/usr/share/keyrings/`)

// mayBeMendedFirst reports whether an earlier step may add the source that this one installs from, so that a dry run proves nothing.
func mayBeMendedFirst(call *state.Call, step state.State) bool {
	_, installs := step.(*pkgInstalled)
	if installs && hasUpdater(call.Host) {
		return false
	}
	steps := stepsOnThisMachine(call)
	return slices.ContainsFunc(steps[:slices.Index(steps, step)], func(earlier state.State) bool {
		switch earlier.(type) {
		case *pkgInstalled, *cmdRun:
			return installs
		}
		return slices.ContainsFunc(pathsChangedBy(earlier), packageSettings.MatchString)
	})
}
