package verdict

import (
	"context"
	"strings"

	"orchd/modules/kubeadm/upgrade"
	"orchd/states/internal/settings"
)

const discardRemedy = "; or give that up with discard_edits=true"

// lookAtKubeletEdits returns the kubelet's arguments, and the configuration that it will have.
func (q *hostInquiry) lookAtKubeletEdits(ctx context.Context) settings.KubeletReport {
	report, err := settings.ReadKubelet(ctx, q.shell, q.Patches)
	if err == nil && q.settings != nil {
		var change settings.Change
		if change, err = q.settings.KubeletChange(q.host, report); err == nil {
			report.Config = change.New
		}
		if len(change.Edits) > 0 {
			q.add(finding{
				Edits, !q.DiscardEdits, "kubeadm would overwrite these settings of its kubelet: " + strings.Join(change.Edits, ", "),
				"put them into the pillar, under kubelet or the kubelet of the host's group, or into a folder named with patches=" + discardRemedy,
			}, q.host.Name)
		}
	}
	if err != nil {
		q.unchecked(Edits, q.host.Name, "the kubelet's own settings", err)
	}
	return report
}

// lookAtManifestEdits compares the manifests with those of the host's own kubeadm, so that no difference between versions passes for an edit.
// Halfway through an upgrade that kubeadm may be unable to read the cluster's configuration; then the next one, if not nil, is asked.
func (q *hostInquiry) lookAtManifestEdits(ctx context.Context, next *Kubeadm) {
	if upgrade.Reached(upgrade.Oldest(q.host.Facts["control_plane_version"]), q.Target) {
		return
	}
	lost, err := upgrade.LostEdits(ctx, q.shell, q.host.Name, q.config, q.Patches)
	if err != nil && next != nil {
		lost, err = upgrade.LostEdits(ctx, next, q.host.Name, q.config, q.Patches)
	}
	if err != nil {
		q.add(finding{Edits, !q.DiscardEdits, "nobody can tell whether its manifests were edited by hand: " + err.Error(), "mend that" + discardRemedy}, q.host.Name)
	}
	for _, line := range lost {
		q.add(finding{
			Edits, !q.DiscardEdits, "kubeadm would drop these edits of " + line,
			"move them into the ConfigMap kube-system/kubeadm-config, or into a folder named with patches=" + discardRemedy,
		}, q.host.Name)
	}
}
