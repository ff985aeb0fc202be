package discover

import (
	"context"
	"strings"

	"orchd/modules/kube"
	"orchd/modules/kubeadm/upgrade"
)

// noteVersions gives each Node the facts kubelet_version, runtime_version and, where it runs one, control_plane_version.
// A version that cannot be read is left out.
func noteVersions(ctx context.Context, client *kube.Client, findings []*finding) {
	tags, _ := client.ControlPlaneTags(ctx) // only an upgrade needs them, and it asks again
	for _, f := range findings {
		if f.node == nil {
			continue
		}
		facts := map[string]string{}
		if f.node.RuntimeVersion != "" {
			facts["runtime_version"] = strings.Replace(f.node.RuntimeVersion, "://", " ", 1)
		}
		for name, reported := range map[string][]string{"kubelet_version": {f.node.KubeletVersion}, "control_plane_version": tags[f.node.Name]} {
			if version := upgrade.Oldest(reported...); version != nil {
				facts[name] = version.String()
			}
		}
		f.host.Facts = overlay(f.host.Facts, facts)
	}
}
