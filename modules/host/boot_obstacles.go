package host

import (
	"context"
	"fmt"
	"slices"
)

// BootChecks names the kinds of BootObstacle.
var BootChecks = []string{"units", "swap", "fstab", "initramfs"}

// A BootObstacle would keep a host from coming back to work by itself after a reboot.
type BootObstacle struct {
	// Check is one of BootChecks. Subject is the unit, the line's source or the kernel.
	Check, Subject string
}

// String says what is wrong, and how to mend it.
func (o BootObstacle) String() string {
	return fmt.Sprintf(map[string]string{
		"units":     "%s runs, but nothing starts it at boot: run `systemctl enable %[1]s`",
		"swap":      "/etc/fstab turns on the swap %s, with which the kubelet does not start: remove that line, or set failSwapOn: false",
		"fstab":     "/etc/fstab needs the missing device %s, so the boot would end in emergency mode: remove that line, or add nofail",
		"initramfs": "the newest kernel, %s, has no initramfs in /boot: install it again",
	}[o.Check], o.Subject)
}

// BootObstacles looks for obstacles, and for doubts: things that a reboot changes or waits for, which may do no harm.
func BootObstacles(ctx context.Context, r Runner) (obstacles []BootObstacle, doubts []string, err error) {
	found, err := ask(ctx, r, busyScript+bootObstaclesScript, nil)
	if err != nil {
		return nil, nil, fmt.Errorf("look at how the host boots: %w", err)
	}
	if newest := newerKernel(found.one("running"), found["installed"]); slices.Contains(found["bare"], newest) {
		found["initramfs"] = []string{newest}
	}
	for _, check := range BootChecks {
		for _, subject := range found[check] {
			obstacles = append(obstacles, BootObstacle{check, subject})
		}
	}
	doubts = found["doubt"]
	if busy := busyError(found); busy != nil {
		doubts = append(doubts, fmt.Sprintf("the reboot will wait while %v", busy))
	}
	return obstacles, doubts, nil
}
