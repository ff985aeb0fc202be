package host

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// ErrBusy says that another program is in a package transaction, or blocks a shutdown through logind.
var ErrBusy = errors.New("the host is busy")

// CheckIdle returns ErrBusy, with the programs' names, as long as Reboot and PowerOff would.
func CheckIdle(ctx context.Context, r Runner) error {
	found, err := ask(ctx, r, busyScript+"busy\n", nil)
	if err != nil {
		return err
	}
	return busyError(found)
}

// inhibitorPattern matches what, who, why, mode, user and process, as busctl prints them.
var inhibitorPattern = regexp.MustCompile(`"([a-z:-]+)" ("(?:[^"\\]|\\.)*") ("(?:[^"\\]|\\.)*") "([a-z-]+)" \d+ (\d+)`)

func busyError(found answer) error {
	var work []string
	for _, process := range slices.Compact(slices.Sorted(slices.Values(found["transaction"]))) {
		work = append(work, process+" is changing packages")
	}
	for _, m := range inhibitorPattern.FindAllStringSubmatch(found.one("inhibitors"), -1) {
		if strings.Contains(m[1], "shutdown") && strings.HasPrefix(m[4], "block") {
			work = append(work, fmt.Sprintf("%s (PID %s) blocks a shutdown: %s", unquote(m[2]), m[5], unquote(m[3])))
		}
	}
	if len(work) == 0 && len(found["inhibitors"]) > 0 {
		work = append(work, "something blocks a shutdown; see `systemd-inhibit --list`")
	}
	if len(work) == 0 {
		return nil
	}
	return fmt.Errorf("%w: %s", ErrBusy, strings.Join(work, "; "))
}

func unquote(quoted string) string {
	if text, err := strconv.Unquote(strings.ReplaceAll(quoted, `\'`, `'`)); err == nil {
		return text
	}
	return quoted
}
