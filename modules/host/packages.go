package host

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// kubePackages change only in a Kubernetes upgrade.
var kubePackages = []string{"kubelet", "kubeadm", "kubectl"}

// How long to wait for another process to let go of the package manager.
const (
	lookLockWait   = 2 * time.Minute
	changeLockWait = 15 * time.Minute
)

var (
	// apt reads a trailing "-" as "remove this".
	packageNamePattern    = regexp.MustCompile(`^[A-Za-z0-9]([\w.+-]*[\w+])?$`)
	packageVersionPattern = regexp.MustCompile(`^[A-Za-z0-9]([\w.+~^:-]*[\w.+~^])?$`)
)

// A Package is a name, with a version or without one for any.
type Package struct{ Name, Version string }

// String gives NAME or NAME=VERSION.
func (p Package) String() string {
	if p.Version == "" {
		return p.Name
	}
	return p.Name + "=" + p.Version
}

// IsKubernetes reports whether this is one of the packages that Install and Upgrade never change.
func (p Package) IsKubernetes() bool { return slices.Contains(kubePackages, p.Name) }

// Validate refuses what a package manager would read as an option, a pattern, a file or a removal.
func (p Package) Validate() error {
	if !packageNamePattern.MatchString(p.Name) {
		return fmt.Errorf("%q is not a package name", p.Name)
	}
	if p.Version != "" && !packageVersionPattern.MatchString(p.Version) {
		return fmt.Errorf("%q is not a version of %s; give an exact one", p.Version, p.Name)
	}
	return nil
}

// Missing returns those of the packages that are not installed, or not at the wanted version.
func Missing(ctx context.Context, r Runner, wanted []Package) ([]Package, error) {
	env := packageEnv(nil, lookLockWait)
	env["ORCHD_NAMES"] = packageNames(wanted)
	found, err := ask(ctx, r, packageScript("versions", false), env)
	if err != nil {
		return nil, fmt.Errorf("list the installed packages: %w", err)
	}
	return slices.DeleteFunc(slices.Clone(wanted), func(p Package) bool {
		return slices.ContainsFunc(found["installed"], p.matches)
	}), nil
}

// matches compares with "NAME EPOCH:VERSION-RELEASE". The wanted version may leave out epoch and release.
func (p Package) matches(installed string) bool {
	name, version, _ := strings.Cut(installed, " ")
	if _, bare, ok := strings.Cut(version, ":"); ok && !strings.Contains(p.Version, ":") {
		version = bare
	}
	upstream := version
	if dash := strings.LastIndex(version, "-"); dash >= 0 {
		upstream = version[:dash]
	}
	return name == p.Name && (p.Version == "" || p.Version == version || p.Version == upstream)
}

// Install refreshes the index and installs the packages, which must be valid. It returns the manager's output.
func Install(ctx context.Context, r Runner, packages []Package) (string, error) {
	return Transaction{Install: packages}.Run(ctx, r, true)
}

func packageNames(packages []Package) string {
	return joinPackages(packages, func(p Package) string { return p.Name })
}

func joinPackages(packages []Package, word func(Package) string) string {
	words := make([]string, len(packages))
	for i, p := range packages {
		words[i] = word(p)
	}
	return strings.Join(words, " ")
}

// Pending lists what Upgrade would change, after refreshing the index if asked to.
func Pending(ctx context.Context, r Runner, except []string, refresh bool) ([]string, error) {
	return Transaction{Except: except}.Pending(ctx, r, refresh)
}

// Upgrade upgrades every package but the held ones, those of Kubernetes and the exceptions,
// after refreshing the index if asked to. It returns the manager's output.
func Upgrade(ctx context.Context, r Runner, except []string, refresh bool) (string, error) {
	return Transaction{Except: except}.Run(ctx, r, refresh)
}

func packageScript(action string, refresh bool) string {
	if refresh {
		action = "refresh " + action
	}
	return systemScript + packageLibrary + "packages " + action + "\n"
}

func packageEnv(except []string, lockWait time.Duration) map[string]string {
	return map[string]string{
		"ORCHD_KEEP":      strings.Join(slices.Concat(kubePackages, except), " "),
		"ORCHD_LOCK_WAIT": strconv.Itoa(int(lockWait.Seconds())),
	}
}

func pendingNames(found answer) []string {
	return slices.Compact(slices.Sorted(slices.Values(found["pending"])))
}
