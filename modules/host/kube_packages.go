package host

import (
	"context"
	_ "embed" // For the shell text.
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"orchd/modules/ssh"
)

//go:embed sh/kube_packages.sh
var kubePackagesScript string

//go:embed sh/kube_rehearsal.sh
var kubeRehearsalScript string

// A KubeRelease is some of kubeadm, kubelet and kubectl at one version.
type KubeRelease struct {
	// Version is MAJOR.MINOR.PATCH.
	Version string
	Names   []string
	// Downgrade lets Install replace a newer version.
	Downgrade bool
}

// Behind returns the part of the release that the host still lacks. kubectl counts only where it is
// installed; the others must be.
func (k KubeRelease) Behind(ctx context.Context, r Runner) (KubeRelease, error) {
	found, err := ask(ctx, r, packageScript("versions", false), k.env(lookLockWait))
	if err != nil {
		return k, fmt.Errorf("list the installed packages: %w", err)
	}
	behind := KubeRelease{Version: k.Version}
	for _, name := range k.Names {
		switch installed := found["installed"]; {
		case slices.ContainsFunc(installed, Package{name, k.Version}.matches):
		case name != "kubectl" || slices.ContainsFunc(installed, Package{Name: name}.matches):
			behind.Names = append(behind.Names, name)
		}
	}
	return behind, nil
}

// CheckOffered fails unless the host's sources, as they will be after SwitchSources, offer the release,
// and its solver would install it. It changes nothing but the package index.
func (k KubeRelease) CheckOffered(ctx context.Context, r Runner) error {
	return k.rehearse(ctx, r, "room")
}

// rehearse asks the solver, and then runs more actions.
func (k KubeRelease) rehearse(ctx context.Context, r Runner, more string) error {
	result, source, err := k.askSources(ctx, r, "offers try_move "+more)
	if err != nil {
		return err
	}
	// The offers explain a failure better than the solver does, so they are read even then.
	found := parseAnswer(result.Stdout)
	if found.one("offers_read") == "" {
		return fmt.Errorf("the package sources cannot be read for %s: %w", k.Version, solverError(result))
	}
	if lacking := k.lacking(found["offer"]); len(lacking) > 0 {
		return fmt.Errorf("%s do not offer %s %s; %s", source, strings.Join(lacking, ", "), k.Version, k.alternatives(lacking[0], found["offer"]))
	}
	if result.Status != 0 {
		return fmt.Errorf("%s %s could not be installed: %w", strings.Join(k.Names, ", "), k.Version, solverError(result))
	}
	return nil
}

// askSources runs actions on a copy of the sources as they will be after SwitchSources, and says which those are.
func (k KubeRelease) askSources(ctx context.Context, r Runner, actions string) (result ssh.Result, source string, err error) {
	switched, err := k.switchedSources(ctx, r)
	if err != nil {
		return result, "", err
	}
	env := k.env(lookLockWait)
	env["ORCHD_SWITCHED"] = strconv.Itoa(len(switched))
	source = "the package sources"
	for i, file := range switched {
		env[fmt.Sprint("ORCHD_SOURCE_PATH_", i+1)], env[fmt.Sprint("ORCHD_SOURCE_", i+1)] = file.Path, file.Content
		source = fmt.Sprintf("the sources in %s, once switched to %s,", file.Path, k.minor())
	}
	result, err = r.Run(ctx, ssh.Command{Script: kubeRehearsalScript + kubeFetchScript + kubeScript(actions), Env: env})
	return result, source, err
}

func (k KubeRelease) lacking(offers []string) []string {
	return slices.DeleteFunc(slices.Clone(k.Names), func(name string) bool { return slices.ContainsFunc(offers, Package{name, k.Version}.matches) })
}

// alternatives names the offered versions of the same minor.
func (k KubeRelease) alternatives(name string, offers []string) string {
	var versions []string
	for _, offer := range offers {
		if version, ok := strings.CutPrefix(offer, name+" "); ok && strings.HasPrefix(version, k.minor()+".") {
			versions = append(versions, version)
		}
	}
	if len(versions) == 0 {
		return "add a source that has it"
	}
	return "they have " + strings.Join(slices.Compact(versions), ", ")
}

// Install refreshes the index and installs the release, whatever holds its packages. Those holds
// are put back, and no other is touched. It returns the manager's output.
func (k KubeRelease) Install(ctx context.Context, r Runner) (string, error) {
	return Execute(ctx, r, ssh.Command{Script: kubeScript("mend refresh move"), Env: k.env(changeLockWait)})
}

// HoldsLifted reports whether an Install was cut short before it put the holds back.
func HoldsLifted(ctx context.Context, r Runner) (bool, error) {
	found, err := ask(ctx, r, kubePackagesScript+`[ ! -e "$lifted" ] || echo lifted=yes`, nil)
	return found.one("lifted") != "", err
}

// RestoreHolds puts back what such an Install lifted, if anything.
func RestoreHolds(ctx context.Context, r Runner) error {
	if lifted, err := HoldsLifted(ctx, r); !lifted {
		return err
	}
	if _, err := ask(ctx, r, kubeScript("mend"), packageEnv(nil, lookLockWait)); err != nil {
		return fmt.Errorf("put the package holds back: %w", err)
	}
	return nil
}

func (k KubeRelease) minor() string { return strings.TrimSuffix(k.Version, path.Ext(k.Version)) }

func (k KubeRelease) env(lockWait time.Duration) map[string]string {
	env := packageEnv(nil, lockWait)
	// An empty list would be no valid pin, and a name that no package has is.
	kept := slices.DeleteFunc(append([]string{"orchd-none"}, kubePackages...), func(name string) bool { return slices.Contains(k.Names, name) })
	env["ORCHD_KEEP"] = strings.Join(kept, " ")
	env["ORCHD_NAMES"], env["ORCHD_VERSION"] = strings.Join(k.Names, " "), k.Version
	env["ORCHD_MOVING"], env["ORCHD_DOWNGRADE"] = env["ORCHD_NAMES"], ""
	if k.Downgrade {
		env["ORCHD_DOWNGRADE"] = "yes"
	}
	return env
}

func kubeScript(actions string) string { return kubePackagesScript + packageScript(actions, false) }
