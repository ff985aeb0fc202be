package kubeadm

import (
	"context"
	_ "embed" // For the script.
	"fmt"
	"strings"

	"orchd/modules/host"
	"orchd/modules/kubeadm/layout"
	"orchd/modules/ssh"
)

//go:embed sh/replaceable.sh
var replaceableScript string

// CheckReplaceable fails if the host would go on running its present kubeadm or kubelet after their packages were installed at the version.
func CheckReplaceable(ctx context.Context, r host.Runner, version string) error {
	env := map[string]string{"ORCHD_VERSION": strings.TrimPrefix(version, "v")}
	result, err := r.Run(ctx, ssh.Command{Script: layout.SearchPath + replaceableScript, Env: env})
	if files := strings.Fields(result.Stdout); err == nil && len(files) > 0 {
		return fmt.Errorf("no package owns %s, so installing %s would have no effect; change the version with the tool that put it there, such as Kubespray",
			strings.Join(files, " or "), version)
	}
	return err
}
