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
		Doc:    "Asks the host's package manager, in a dry run, whether the run's package steps would succeed.",
		Scope:  state.Targeted,
		Traits: state.Looks | state.Login,
		New:    func() state.State { return &pkgInstallable{machines: m} },
	}
}

type pkgInstallable struct {
	state.Probe `yaml:"-"`

	machines machines
}

func (p *pkgInstallable) Check(ctx context.Context, call *state.Call) (state.Verdict, error) {
	conn := p.machines.connect(call.Host)
	// An earlier step may add the source that a later one installs from, and then a dry run proves nothing.
	var scripted, sourcesWritten bool
	for _, step := range stepsOnThisMachine(call) {
		var err error
		var unsure bool
		switch s := step.(type) {
		case *pkgUpgraded:
			err, unsure = rehearseUpgrade(ctx, call, conn, s.Except), sourcesWritten
		case *pkgStaged:
			err, unsure = rehearseUpgrade(ctx, call, conn, s.Except), sourcesWritten
		case *pkgInstalled:
			err, unsure = rehearseInstall(ctx, call, conn, s), (scripted || sourcesWritten) && !hasUpdater(call.Host)
			scripted = true
		case *cmdRun:
			scripted = true
		default:
			sourcesWritten = sourcesWritten || slices.ContainsFunc(pathsChangedBy(step), packageSettings.MatchString)
		}
		if err != nil && (!unsure || isConnectionError(err)) {
			return state.Verdict{}, finalIfUntrusted(err)
		}
		if err != nil {
			call.Warn("unless an earlier step mends this, %v", err)
		}
	}
	return kit.Satisfied("")
}

var packageSettings = regexp.MustCompile(`^/etc/(apt|dnf|yum|yum\.repos\.d|zypp|pki/rpm-gpg)/|^/usr/share/keyrings/`)

func rehearseUpgrade(ctx context.Context, call *state.Call, conn connection, except []string) (err error) {
	if hasUpdater(call.Host) {
		_, err = stageable(ctx, conn, except)
	} else {
		err = host.RehearseUpgrade(ctx, conn, except)
	}
	if err != nil {
		return fmt.Errorf("its packages cannot be upgraded: %w", err)
	}
	return nil
}

func rehearseInstall(ctx context.Context, call *state.Call, conn connection, step *pkgInstalled) error {
	if len(step.packages()) == 0 {
		return nil
	}
	missing, _, err := step.differences(ctx, call)
	if err != nil || len(missing) == 0 {
		return err
	}
	if err := host.RehearseInstall(ctx, conn, missing); err != nil {
		return fmt.Errorf("%s cannot be installed: %w", abridge.Join(missing, ", "), err)
	}
	return nil
}
