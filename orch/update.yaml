description: Reboot the nodes that need it, control planes first and one at a time
extends: roll

params:
  force: {type: bool, default: false, description: "Update every node, whether it needs it or not"}
  packages: {type: bool, default: false, description: "Upgrade OS packages, and update the nodes that have some pending"}
  drift: {type: bool, default: false, description: "Also update the nodes that have drifted, and undo their hand edits"}
  patches: {type: string, default: "", description: "With drift=true, a folder on every host with patches for kubeadm"}
  reboot_timeout: {type: duration, default: 20m, description: How long a reboot may take}

discover:
  packages: ${{ params.packages }}
  drift: ${{ params.drift }}
  patches: ${{ params.patches }}

let:
  due: ${{ params.force || host.needs_update }}
  leave_out: >-
    ${{ vars.due || host.update_unknown == '' ? ''
        : 'cannot tell whether it needs an update (force=true updates it anyway): ' + host.update_unknown }}
  migrate_after: ${{ hosts.filter(h, 'control-plane' in h.roles && h.maintenance == '' && (params.force || h.needs_update)).map(h, h.name) }}
  undo_reboot_timeout: ${{ params.reboot_timeout }}

x-pins: &pins
  except: "${{ host.spec.?packages.orValue({}).filter(name, !(host.spec.packages[name] in [null, ''])) }}"
x-settings: &settings {pillar: "${{ pillar }}", patches: "${{ params.patches }}", discard_edits: true}

blocks:
  prepare:
    - pkg.staged: *pins
      when: params.packages && has(host.facts.updater) && !host.rebooted
  change:
    # A package may restart etcd, and the drain may have taken long.
    - etcd.healthy: {all: true}
      when: "'etcd' in host.roles && (params.packages || size(host.spec) > 0)"
    - block: reboot
      when: "!host.rebooted" # by an earlier run, which then stopped
    - hook: post-reboot
  reboot:
    - pkg.upgraded: *pins
      when: params.packages
    - kube.record_dirty:
        digests: ${{ host.spec_digests }}
      when: size(host.spec) > 0
    - include: apply-spec
    - kubeadm.configured: *settings
      when: params.drift && size(host.drift) > 0
    - hook: pre-reboot
    - host.reboot:
        timeout: ${{ params.reboot_timeout }}
        allow_downtime: ${{ params.allow_downtime }}
  record:
    - include: record-update

states:
  settings:
    precheck: true
    require: [logins]
    target: ${{ vars.all_targets }}
    when: params.drift && size(host.drift) > 0
    batch: 32
    kubeadm.configurable: *settings
