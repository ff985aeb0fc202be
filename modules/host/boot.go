package host

import (
	"context"
	"errors"
	"fmt"
	"os"
	"regexp"
	"strings"

	"orchd/modules/ssh"
)

const bootIDPath = "/proc/sys/kernel/random/boot_id"

var bootIDPattern = regexp.MustCompile(`^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$`)

// ErrOtherBoot says that an order to halt was not given, because the host has booted again since.
var ErrOtherBoot = errors.New("the host has booted again since it was checked")

func parseBootID(text string) (string, error) {
	id := strings.TrimSpace(text)
	if !bootIDPattern.MatchString(id) {
		return "", fmt.Errorf("%s holds %q, which is no boot ID", bootIDPath, id)
	}
	return id, nil
}

// BootID reads the host's boot ID afresh. It is well-formed, or there is an error.
func BootID(ctx context.Context, r Runner) (string, error) {
	found, err := ask(ctx, r, `read -r id <`+bootIDPath+`; echo "boot_id=$id"`, nil)
	if err != nil {
		return "", err
	}
	return parseBootID(found.one("boot_id"))
}

// LocalBootID is the boot ID of the machine that orchd runs on, or empty where there is none.
func LocalBootID() string {
	text, err := os.ReadFile(bootIDPath)
	if err != nil {
		return ""
	}
	return strings.TrimSpace(string(text))
}

// Reboot orders a reboot if the host is still in the given boot, so repeating it cannot reboot twice.
// It does not wait, and success only means that the order may have arrived. With ErrBusy it was not given.
func Reboot(ctx context.Context, r Runner, bootID string) error {
	return halt(ctx, r, "reboot", bootID)
}

// PowerOff is like Reboot, but the host stays down.
func PowerOff(ctx context.Context, r Runner, bootID string) error {
	return halt(ctx, r, "poweroff", bootID)
}

func halt(ctx context.Context, r Runner, verb, bootID string) error {
	found, err := ask(ctx, r, busyScript+haltScript, map[string]string{"ORCHD_VERB": verb, "ORCHD_BOOT_ID": bootID})
	switch {
	case cutOffByShutdown(err):
		return nil
	case err != nil:
		return fmt.Errorf("systemctl %s: %w", verb, err)
	case found.one("other_boot") != "":
		return ErrOtherBoot
	}
	return busyError(found)
}

// cutOffByShutdown reports whether the connection or the script was ended from outside.
func cutOffByShutdown(err error) bool {
	const killedBySignal = 128
	if exit, ok := errors.AsType[*ExitError](err); ok {
		return exit.Status > killedBySignal || exit.Status < 0
	}
	return errors.Is(err, ssh.ErrConnectionLost)
}
