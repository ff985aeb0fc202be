package hoststate

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"orchd/engine/state"
	"orchd/modules/host"
	"orchd/states/internal/kit"
)

func hostRebootableKind(m machines) kit.Kind {
	return kit.Kind{
		Name:   "host.rebootable",
		Doc:    "Checks that a host which the run reboots would come back to work by itself.",
		Scope:  state.Targeted,
		Traits: state.Looks | state.Login,
		New:    func() state.State { return &hostRebootable{machines: m} },
	}
}

type hostRebootable struct {
	state.Probe `yaml:"-"`
	Ignore      []string `yaml:"ignore" doc:"The checks that only warn: any of units, swap, fstab and initramfs."`

	machines machines
}

func (r *hostRebootable) Validate() error {
	for _, check := range r.Ignore {
		if !slices.Contains(host.BootChecks, check) {
			return fmt.Errorf("ignore: there is no check %q; there are %s", check, strings.Join(host.BootChecks, ", "))
		}
	}
	return nil
}

func (r *hostRebootable) Check(ctx context.Context, call *state.Call) (state.Verdict, error) {
	steps := stepsOnThisMachine(call)
	reboot := slices.IndexFunc(steps, func(step state.State) bool { _, is := step.(*hostReboot); return is })
	if reboot < 0 {
		return kit.Satisfied("")
	}
	obstacles, doubts, err := host.BootObstacles(ctx, r.machines.connect(call.Host))
	if err != nil {
		return state.Verdict{}, finalIfUntrusted(err)
	}
	kit.WarnAll(call, doubts)
	var refusals []string
	for _, obstacle := range obstacles {
		switch {
		case slices.ContainsFunc(steps[:reboot], func(step state.State) bool { return removes(step, obstacle) }):
		case slices.Contains(r.Ignore, obstacle.Check):
			call.Warn("%s", obstacle)
		default:
			refusals = append(refusals, fmt.Sprintf("%s (ignore_obstacles=%s goes ahead)", obstacle, obstacle.Check))
		}
	}
	if len(refusals) > 0 {
		return state.Verdict{}, fmt.Errorf("it would not come back from a reboot: %s", strings.Join(refusals, "; "))
	}
	return kit.Satisfied("")
}

// stepsOnThisMachine returns the host's steps, unless the run puts another machine in its place.
func stepsOnThisMachine(call *state.Call) []state.State {
	if call.Run.Does(state.Recreates, call.Host) {
		return nil
	}
	return call.Run.Steps(call.Host)
}

// removes reports whether the step replaces what the obstacle lies in.
func removes(step state.State, obstacle host.BootObstacle) bool {
	if service, ok := step.(*serviceRunning); ok {
		return obstacle.Check == "units" && service.Enable && strings.TrimSuffix(service.Name, ".service") == obstacle.Subject
	}
	return (obstacle.Check == "swap" || obstacle.Check == "fstab") && slices.Contains(pathsChangedBy(step), "/etc/fstab")
}

func pathsChangedBy(step state.State) (paths []string) {
	switch s := step.(type) {
	case *fileManaged:
		paths = append(paths, s.Path)
	case *fileAbsent:
		paths = append(paths, s.Path)
	case *filesManaged:
		for path := range s.Files {
			paths = append(paths, path)
		}
	}
	return paths
}
