package debian

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"orchd/cmd/internal/sandbox/shell"
)

const (
	kernelPackage = "linux-image-amd64"
	aptFailure    = 100
	aptOptions    = "y|yes|assume-yes q|quiet s|simulate|dry-run o= with-new-pkgs allow-downgrades no-install-recommends print-uris download-only"
)

// A debPackage is known to apt. It is not installed if that version is empty.
type debPackage struct {
	installed, candidate string
	held                 bool
}

var updates = map[string]string{"openssl": "3.0.15-1", kernelPackage: "6.1.112-1", kubelet: "1.33.5-1.1"}

func basePackages() map[string]debPackage {
	packages := map[string]debPackage{"curl": {candidate: "7.88.1-10"}, "htop": {candidate: "3.2.2-2"}, "jq": {candidate: "1.6-2.1"}, "nginx": {candidate: "1.22.1-9"}}
	for name, version := range map[string]string{
		"chrony": "4.3-2", "containerd": "1.6.20-1", "openssl": "3.0.14-1", kernelPackage: "6.1.106-3",
		kubelet: "1.33.4-1.1", "kubeadm": "1.33.4-1.1", "kubectl": "1.33.4-1.1",
	} {
		packages[name] = debPackage{installed: version, candidate: version}
	}
	return packages
}

// A change gives a package another version, or with none removes it.
type change struct{ name, version string }

func (h *Host) aptGet(p *shell.Process, args []string) error {
	flags, operands, err := shell.Parse(args, aptOptions)
	if err != nil || len(operands) == 0 {
		return errors.Join(err, errors.New("usage: apt-get VERB [PACKAGE...]"))
	}
	if operands[0] == "download" {
		return h.aptDownload(p, operands[1:], flags.Has("print-uris"))
	}
	looks := flags.Has("s") || flags.Has("print-uris")
	return h.locked(p, func(out *strings.Builder) error {
		if !looks {
			if err := h.takeAptLock(p); err != nil {
				return err
			}
		}
		changes, err := h.planChanges(operands[0], operands[1:], h.pinnedOut(args))
		if err != nil {
			return shell.Failf(aptFailure, "E: %v", err)
		}
		for _, c := range changes {
			if flags.Has("print-uris") || flags.Has("download-only") {
				continue
			}
			fmt.Fprintf(out, "%s %s (%s)\n", choose(c.version == "", "Remv", "Inst"), c.name, c.version)
			if !looks {
				h.apply(c)
			}
		}
		return nil
	})
}

func (h *Host) takeAptLock(p *shell.Process) error {
	if p.UID != 0 {
		return shell.Failf(aptFailure, "E: Unable to acquire the dpkg frontend lock, are you root?")
	}
	if h.aptLockedFor > 0 {
		h.aptLockedFor--
		return shell.Failf(aptFailure, "E: Could not get lock /var/lib/dpkg/lock-frontend. It is held by process 211 (unattended-upgr)")
	}
	return nil
}

// pinnedOut lists the packages to which apt's preferences give a negative priority.
func (h *Host) pinnedOut(args []string) (names []string) {
	file := "/etc/apt/preferences"
	for _, arg := range args {
		if other, ok := strings.CutPrefix(arg, "Dir::Etc::Preferences="); ok {
			file = other
		}
	}
	preferences, _ := h.files.ReadFile(file) // It is optional.
	for stanza := range strings.SplitSeq(preferences, "\n\n") {
		first, _, _ := strings.Cut(strings.TrimSpace(stanza), "\n")
		if list, ok := strings.CutPrefix(first, "Package:"); ok && strings.Contains(stanza, "Pin-Priority: -") {
			names = append(names, strings.Fields(list)...)
		}
	}
	return names
}

func (h *Host) planChanges(verb string, requests, pinnedOut []string) (changes []change, err error) {
	switch verb {
	case "update", "clean", "autoremove":
	case "upgrade", "dist-upgrade", "full-upgrade":
		for _, name := range slices.Sorted(maps.Keys(h.packages)) {
			known := h.packages[name]
			if known.installed != "" && known.installed != known.candidate && !known.held && !slices.Contains(pinnedOut, name) {
				changes = append(changes, change{name, known.candidate})
			}
		}
	case "install", "remove", "purge":
		for _, request := range requests {
			c, err := h.planRequest(request, verb == "install", pinnedOut)
			if err != nil {
				return nil, err
			}
			if c.version != h.packages[c.name].installed {
				changes = append(changes, c)
			}
		}
	default:
		return nil, fmt.Errorf("the operation %s is not simulated", verb)
	}
	return changes, nil
}

// planRequest takes NAME or NAME=VERSION. Every version of a known package exists.
func (h *Host) planRequest(request string, install bool, pinnedOut []string) (change, error) {
	name, version, _ := strings.Cut(h.unpacked(request), "=")
	known, ok := h.packages[name]
	if slices.Contains(pinnedOut, name) {
		known.candidate = known.installed
	}
	c := change{name, choose(install, cmp.Or(version, known.candidate), "")}
	switch {
	case !ok:
		return c, fmt.Errorf("unable to locate package %s", name)
	case known.held && c.version != known.installed:
		return c, fmt.Errorf("the held package %s would be changed", name)
	}
	return c, nil
}

func (h *Host) apply(c change) {
	known := h.packages[c.name]
	known.installed = c.version
	h.packages[c.name] = known
	if c.name == kernelPackage && c.version == updates[kernelPackage] {
		h.InstallKernel()
	}
	if c.name == "nginx" {
		if h.units[c.name] = (unit{enabled: true, active: true}); c.version == "" {
			delete(h.units, c.name)
		}
	}
}
