package hoststate

import (
	"context"
	"fmt"
	"strings"

	"orchd/engine/state"
	"orchd/modules/host"
	"orchd/states/internal/kit"
)

// InstallRelease switches the host's sources, installs the release through receipted, and reads the versions back.
func InstallRelease(ctx context.Context, call *state.Call, shell, receipted host.Runner, release host.KubeRelease) (state.Outcome, error) {
	what := strings.Join(release.Names, " and ") + " " + release.Version
	switched, err := release.SwitchSources(ctx, shell)
	if err != nil {
		return state.Outcome{}, err
	}
	output, err := release.Install(ctx, receipted)
	if err != nil {
		return state.Outcome{Output: output}, fmt.Errorf("install %s: %w", what, err)
	}
	kit.WarnAll(call, host.Warnings(output))
	outcome := state.Outcome{Changed: true, Note: "installed " + what, Output: output}
	if len(switched) > 0 {
		outcome.Note += ", after switching " + strings.Join(switched, ", ")
	}
	behind, err := release.Behind(ctx, shell)
	if err == nil && len(behind.Names) > 0 {
		err = fmt.Errorf("the package manager succeeded, but %s is not at %s", strings.Join(behind.Names, " and "), release.Version)
	}
	return outcome, err
}
