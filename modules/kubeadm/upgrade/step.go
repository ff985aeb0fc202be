package upgrade

import (
	"context"
	_ "embed" // For the shell text.
	"fmt"
	"regexp"
	"slices"
	"strings"

	"orchd/modules/host"
	"orchd/modules/kubeadm/layout"
	"orchd/modules/ssh"
)

//go:embed upgrade.sh
var upgradeScript string

//go:embed hasten.sh
var hastenScript string

// A Step is one `kubeadm upgrade` on one host.
type Step struct {
	Target *Version
	// Apply makes it `upgrade apply` instead of `upgrade node`.
	Apply bool
	// Patches is a folder on the host, or empty.
	Patches               string
	IgnorePreflightErrors []string
	// Without names the add-ons that must not be installed: kube-proxy, coredns.
	Without []string
	// ControlPlane is the name of its Node, if the host is one. Its old API server is then not waited for longer than is of use.
	ControlPlane string
}

// String gives the command, without its options.
func (s Step) String() string {
	if s.Apply {
		return "kubeadm upgrade apply v" + s.Target.String()
	}
	return "kubeadm upgrade node"
}

// Command returns the script for the host. Running it again does no harm.
func (s Step) Command(ctx context.Context, r host.Runner) (ssh.Command, error) {
	present, err := presentManifests(ctx, r)
	if err != nil {
		return ssh.Command{}, fmt.Errorf("read the manifests: %w", err)
	}
	env := present[apiServer].proxyEnv()
	env["ORCHD_VERSION"], env["ORCHD_PATCHES"] = s.Target.String(), s.Patches
	env["ORCHD_NODE"] = s.ControlPlane
	ignored := s.IgnorePreflightErrors
	// These run even where the add-on is skipped. kubeadm refuses any name beside "all".
	if slices.Contains(s.Without, "coredns") && !slices.ContainsFunc(ignored, func(name string) bool { return strings.EqualFold(name, "all") }) {
		ignored = append(slices.Clip(ignored), "CoreDNSUnsupportedPlugins", "CoreDNSMigration")
	}
	env["ORCHD_APPLY"], env["ORCHD_IGNORE"] = "", strings.Join(ignored, ",")
	if s.Apply {
		env["ORCHD_APPLY"] = "yes"
	}
	// Older versions have no such phases, and leave out an add-on whose ConfigMap is missing.
	const addonPhasesFrom = 32
	if env["ORCHD_SKIP"] = ""; len(s.Without) > 0 && s.Target.Minor() >= addonPhasesFrom {
		env["ORCHD_SKIP"] = "addon/" + strings.Join(s.Without, ",addon/")
	}
	return ssh.Command{Script: layout.SearchPath + hastenScript + upgradeScript + "upgrade", Env: env}, nil
}

var componentStage = regexp.MustCompile(`(Preparing for|Component) "([\w-]+)" upgrade`)

// Awaited returns the static pod that a Step's kubeadm is replacing just now, or "".
func Awaited(ctx context.Context, r host.Runner) (component string, err error) {
	output, err := host.Execute(ctx, r, ssh.Command{Script: upgradeScript + "progress"})
	if stages := componentStage.FindAllStringSubmatch(output, -1); len(stages) > 0 && stages[len(stages)-1][1] == "Preparing for" {
		component = stages[len(stages)-1][2]
	}
	return component, err
}

// Finished reports whether a Step to the target has run to its end on the host.
func Finished(ctx context.Context, r host.Runner, target *Version) (bool, error) {
	output, err := host.Execute(ctx, r, ssh.Command{Script: upgradeScript + "finished"})
	return Reached(Oldest(output), target), err
}
