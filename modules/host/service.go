package host

import (
	"context"
	"fmt"
	"regexp"
	"strings"

	"orchd/modules/ssh"
)

var unitPattern = regexp.MustCompile(`^\w[\w:.@\\-]*$`)

// ValidateUnit refuses what systemctl would read as an option, a pattern or a path.
func ValidateUnit(name string) error {
	if !unitPattern.MatchString(name) {
		return fmt.Errorf("%q is not the name of a systemd unit", name)
	}
	return nil
}

// A Unit is a systemd unit's state, in systemd's words.
type Unit struct{ LoadState, ActiveState, UnitFileState string }

// Exists reports whether systemd knows the unit.
func (u Unit) Exists() bool { return u.LoadState != "not-found" }

// Running reports whether the unit has finished starting.
func (u Unit) Running() bool { return u.ActiveState == "active" || u.ActiveState == "reloading" }

// Stopped reports whether the unit has finished stopping, and is not about to be restarted.
func (u Unit) Stopped() bool { return u.ActiveState == "inactive" || u.ActiveState == "failed" }

// Enabled reports whether `systemctl disable` has something to do.
func (u Unit) Enabled() bool { return u.UnitFileState == "enabled" }

// Disabled reports whether `systemctl enable` has something to do. A static unit is neither this nor Enabled.
func (u Unit) Disabled() bool {
	return u.UnitFileState == "disabled" || u.UnitFileState == "enabled-runtime" || u.UnitFileState == "linked"
}

// ReadUnit asks systemd about a unit.
func ReadUnit(ctx context.Context, r Runner, name string) (Unit, error) {
	const script = `systemctl show -p LoadState -p ActiveState -p UnitFileState "$ORCHD_UNIT"`
	found, err := ask(ctx, r, script, map[string]string{"ORCHD_UNIT": name})
	if err != nil {
		return Unit{}, fmt.Errorf("systemctl show %s: %w", name, err)
	}
	unit := Unit{found.one("LoadState"), found.one("ActiveState"), found.one("UnitFileState")}
	if unit.ActiveState == "" {
		return Unit{}, fmt.Errorf("systemctl show %s gave no state; is systemd running?", name)
	}
	return unit, nil
}

// ChangeUnit runs systemctl with each verb in turn. After a failure the output has the unit's last log lines.
func ChangeUnit(ctx context.Context, r Runner, name string, verbs ...string) (string, error) {
	env := map[string]string{"ORCHD_UNIT": name, "ORCHD_VERBS": strings.Join(verbs, " ")}
	output, err := Execute(ctx, r, ssh.Command{Script: serviceChangeScript, Env: env})
	if err != nil {
		return output, fmt.Errorf("%s %s: %w", strings.Join(verbs, " and "), name, err)
	}
	return output, nil
}
