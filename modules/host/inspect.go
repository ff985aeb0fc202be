package host

import (
	"context"
	"fmt"
	"maps"
	"slices"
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
	// Facts has os, os_family, os_version, hostname, kernel, arch and boot_id, and updater where the root is read-only.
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
	// Warnings name the updates that are held back.
	Warnings []string

	// EtcdManifest says that the host has kubeadm's static pod for etcd.
	EtcdManifest bool
}

// Inspect reads a host's facts and whether it needs an update, in one round trip, or two where the root is read-only.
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
	unknown := explanation(found["reboot_unknown"])
	if newer := newerKernel(known["kernel"], found["new_kernel"]); newer != "" {
		reason = "kernel " + newer + " was installed since the boot"
	} else if slices.Contains(found["new_kernel"], known["kernel"]) {
		reason = "kernel " + known["kernel"] + " was replaced since the boot"
	}
	if found.one("ask_updater") != "" {
		if deployments, err := ReadDeployments(ctx, r); err != nil {
			unknown = err.Error()
		} else if deployments.Staged() {
			reason = deployments.Next + " is staged"
		}
	}
	return Report{
		Facts:          known,
		BootID:         bootID,
		Addresses:      strings.Fields(found.one("addresses")),
		RebootNeeded:   reason != "",
		RebootReason:   reason,
		RebootUnknown:  unknown,
		Pending:        pendingNames(found),
		PendingUnknown: explanation(found["pending_unknown"]),
		Warnings:       found[warningKey],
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
	if updater := found.one(UpdaterFact); updater != "" {
		all[UpdaterFact] = updater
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
