description: Give the control plane and the kubelets the settings that the pillar has
extends: roll

params:
  revert_after: {type: duration, default: 5m, description: "How long a changed component may take to prove healthy, before its host puts the old file back"}
  patches: {type: string, default: "", description: "A folder on every control plane with patches for kubeadm"}
  discard_edits: {type: bool, default: false, description: "Give up the settings that a host has, and neither the pillar nor the cluster's configuration"}

discover:
  drift: true
  patches: ${{ params.patches }}

let:
  due: ${{ host.node && (size(host.drift) > 0 || host.unfinished) }}
  leave_out: "${{ host.drift_unknown == '' ? '' : 'cannot tell how it is set up: ' + host.drift_unknown }}"
  own_host_last: false # nothing reboots

x-wanted: &wanted {pillar: "${{ pillar }}", patches: "${{ params.patches }}", discard_edits: "${{ params.discard_edits }}"}

blocks:
  change:
    - kubeadm.configured: {<<: *wanted, revert_after: "${{ params.revert_after }}"}

states:
  pillar: {precheck: true, require: [permissions], kubeadm.configurable: *wanted}

  settings:
    precheck: true
    require: [logins, pillar]
    target: ${{ vars.all_targets }}
    when: size(host.drift) > 0
    batch: 32
    kubeadm.configurable: *wanted

  configmaps: {require: [own-host], kubeadm.published: *wanted}
