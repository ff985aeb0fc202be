package verdict

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"orchd/engine/state"
	"orchd/modules/kubeadm/layout"
	"orchd/states/internal/images"
)

const imageRemedy = "let the host reach its registry, or load the image there, as with `ctr -n k8s.io images import FILE`"

// pullControlPlane returns kubeadm's complaints, each of which names an image.
func (q *hostInquiry) pullControlPlane(ctx context.Context, k *Kubeadm, m machine) []string {
	failures, err := pull(ctx, k, m, "{}")
	if !q.host.HasRole(state.RoleEtcd) { // It is external, though the checks were told otherwise.
		failures = slices.DeleteFunc(failures, func(failure string) bool { return strings.Contains(failure, "/"+layout.Etcd+":") })
	}
	if err != nil {
		q.block(Images, q.host.Name, fmt.Sprintf("the images of %s cannot be pulled: %v", k.release.Version, err), imageRemedy)
	}
	for _, failure := range failures {
		q.add(finding{Images, !q.kubeadmIgnores("ImagePull"), failure, imageRemedy}, q.host.Name)
	}
	return failures
}

func pull(ctx context.Context, k *Kubeadm, m machine, patch string) (failures []string, err error) {
	checks, err := k.preflight(ctx, m, true, patch)
	for _, c := range checks {
		if c.name == "ImagePull" {
			failures = append(failures, images.Shortened(c.text))
		}
	}
	return failures, err
}

// pullAddons is for a worker, on which kubeadm would pull a control plane's images too.
func (q *hostInquiry) pullAddons(ctx context.Context, wanted []string, m machine) {
	for _, image := range wanted {
		name, _, _ := strings.Cut(path.Base(image), ":")
		if name != kubeProxy && name != coreDNS || slices.Contains(q.absent, name) {
			continue
		}
		switch err := images.Pull(ctx, q.shell, m.socket, image); {
		case errors.Is(err, images.ErrNoTool):
			q.warn(Images, q.host.Name, "without crictl nobody can tell whether its images can be pulled", "install cri-tools")
		case err != nil:
			q.add(finding{Images, !errors.Is(err, images.ErrNeedsLogin), err.Error(), imageRemedy}, q.host.Name)
		}
	}
}
