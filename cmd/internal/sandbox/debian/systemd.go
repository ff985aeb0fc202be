package debian

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"orchd/cmd/internal/sandbox/shell"
)

const kubelet = "kubelet"

type unit struct{ enabled, active bool }

func baseUnits() map[string]unit {
	units := map[string]unit{}
	for _, name := range []string{kubelet, "containerd", "ssh", "cron", "chrony", "systemd-journald"} {
		units[name] = unit{enabled: true}
	}
	return units
}

// KubeletRunning reports whether the kubelet's unit is active.
func (h *Host) KubeletRunning() bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.units[kubelet].active
}

func (h *Host) shutdown(p *shell.Process, reboot bool) error {
	if p.UID != 0 {
		return errNotRoot
	}
	h.mu.Lock()
	first := !h.stopping
	h.stopping = true
	h.mu.Unlock()
	if first {
		h.surroundings.Shutdown(reboot)
	}
	return nil
}

func (h *Host) systemctl(p *shell.Process, args []string) error {
	flags, args, err := shell.Parse(args, "now q|quiet no-pager no-block n|lines= p|property=")
	if err != nil || len(args) == 0 {
		return errors.Join(err, errors.New("usage: systemctl VERB [UNIT...]"))
	}
	verb := args[0]
	switch verb {
	case "reboot", "poweroff":
		return h.shutdown(p, verb == "reboot")
	case "daemon-reload":
		return nil
	case "is-system-running":
		return h.locked(p, h.systemState)
	}
	if len(args) == 1 {
		return fmt.Errorf("%s needs a unit, or is not simulated", verb)
	}
	if verb == "show" && args[1] == "*.service" {
		return h.locked(p, h.showServices)
	}
	before := h.KubeletRunning()
	err = h.locked(p, func(out *strings.Builder) (all error) {
		for _, name := range args[1:] {
			name = strings.TrimSuffix(name, ".service")
			if verb == "show" || verb == "status" || strings.HasPrefix(verb, "is-") {
				all = errors.Join(all, h.queryUnit(out, verb, name))
			} else {
				all = errors.Join(all, h.changeUnit(p, verb, name, flags.Has("now")))
			}
		}
		if flags.Has("q") {
			out.Reset()
		}
		return all
	})
	if after := h.KubeletRunning(); after != before {
		h.surroundings.Kubelet(after)
	}
	return err
}

func (h *Host) systemState(out *strings.Builder) error {
	return answer(out, !h.stopping, "running", "stopping", 1)
}

// answer prints one of two words, and exits with failure for the second.
func answer(out *strings.Builder, yes bool, ifYes, ifNo string, failure shell.Status) error {
	out.WriteString(choose(yes, ifYes, ifNo) + "\n")
	if !yes {
		return failure
	}
	return nil
}

func choose(yes bool, ifYes, ifNo string) string {
	if yes {
		return ifYes
	}
	return ifNo
}

// findUnit also knows the units that a script has written a file for.
func (h *Host) findUnit(name string) (unit, bool) {
	if u, ok := h.units[name]; ok {
		return u, true
	}
	file := "/etc/systemd/system/" + name
	_, asService := h.files.Stat(file + ".service")
	_, asNamed := h.files.Stat(file)
	return unit{}, asService == nil || asNamed == nil
}

func (h *Host) showServices(out *strings.Builder) (all error) {
	for _, name := range slices.Sorted(maps.Keys(h.units)) {
		all = errors.Join(all, h.queryUnit(out, "show", name))
		fmt.Fprintf(out, "Id=%s.service\n\n", name)
	}
	return all
}

func (h *Host) queryUnit(out *strings.Builder, verb, name string) error {
	u, found := h.findUnit(name)
	switch verb {
	case "show":
		fmt.Fprintf(out, "LoadState=%s\nActiveState=%s\nUnitFileState=%s\n", choose(found, "loaded", "not-found"),
			choose(u.active, "active", "inactive"), choose(found, choose(u.enabled, "enabled", "disabled"), ""))
		return nil
	case "is-enabled":
		return answer(out, u.enabled, "enabled", "disabled", 1)
	case "is-active", "status":
		return answer(out, u.active, "active", "inactive", 3)
	}
	return fmt.Errorf("%s is not simulated", verb)
}

func (h *Host) changeUnit(p *shell.Process, verb, name string, now bool) error {
	u, found := h.findUnit(name)
	if p.UID != 0 {
		return errNotRoot
	}
	if !found {
		return shell.Failf(5, "Failed to %s %s.service: Unit %[2]s.service not found.", verb, name)
	}
	switch verb {
	case "start", "restart", "reload-or-restart", "stop":
		u.active = verb != "stop"
	case "enable", "disable":
		if u.enabled = verb == "enable"; now {
			u.active = u.enabled
		}
	case "reload", "try-restart", "reset-failed":
	default:
		return fmt.Errorf("%s is not simulated", verb)
	}
	h.units[name] = u
	return nil
}
