package host

import (
	"context"
	"fmt"
	"maps"
	"strings"
)

// InspectOptions say what Inspect looks for beside the facts.
type InspectOptions struct {
	// RebootCommand replaces the distribution's signal: status 0 means that a reboot is needed, 1 that none is.
	RebootCommand string
	// Packages refreshes the package index and lists what Upgrade would change.
	Packages bool
	// Except names packages to leave out of that list, as for Upgrade.
	Except []string
}

// A Report is what a host says of itself.
type Report struct {
	// Facts has os, os_family, os_version, hostname, kernel, arch and boot_id.
	Facts     map[string]string
	BootID    string
	Addresses []string

	RebootNeeded bool
	RebootReason string
	// RebootUnknown is why nobody can tell whether a reboot is needed.
	RebootUnknown string

	Pending []string
	// PendingUnknown is why the pending packages could not be listed.
	PendingUnknown string

	// EtcdManifest says that the host has kubeadm's static pod for etcd.
	EtcdManifest bool
}

// Inspect reads a host's facts and whether it needs an update, in one round trip.
func Inspect(ctx context.Context, r Runner, options InspectOptions) (Report, error) {
	script := systemScript + inspectScript
	env := map[string]string{"ORCHD_REBOOT_COMMAND": options.RebootCommand}
	if options.Packages {
		script += packageLibrary + inspectPackagesScript
		maps.Copy(env, packageEnv(options.Except, lookLockWait))
	}
	found, err := ask(ctx, r, script, env)
	if err != nil {
		return Report{}, fmt.Errorf("inspect the host: %w", err)
	}
	bootID, err := parseBootID(found.one("boot_id"))
	if err != nil {
		return Report{}, fmt.Errorf("inspect the host: %w", err)
	}
	known, reason := facts(found), found.one("reboot")
	if newer := newerKernel(known["kernel"], found["new_kernel"]); newer != "" {
		reason = "kernel " + newer + " was installed since the boot"
	}
	return Report{
		Facts:          known,
		BootID:         bootID,
		Addresses:      strings.Fields(found.one("addresses")),
		RebootNeeded:   reason != "",
		RebootReason:   reason,
		RebootUnknown:  explanation(found["reboot_unknown"]),
		Pending:        pendingNames(found),
		PendingUnknown: explanation(found["pending_unknown"]),
		EtcdManifest:   found.one("etcd_manifest") != "",
	}, nil
}

func facts(found answer) map[string]string {
	all := map[string]string{}
	for _, name := range []string{"os", "os_family", "os_version", "boot_id"} {
		all[name] = found.one(name)
	}
	if uname := strings.Fields(found.one("uname")); len(uname) == 3 {
		all["hostname"], all["kernel"], all["arch"] = uname[0], uname[1], uname[2]
	}
	return all
}

// explanation keeps the first line, which says what failed, and the last few, which say why.
func explanation(lines []string) string {
	if len(lines) == 0 {
		return ""
	}
	first := strings.TrimRight(lines[0], ": ")
	if rest := lastLines(lines[1:]); rest != "" {
		return first + "; " + rest
	}
	return first
}
