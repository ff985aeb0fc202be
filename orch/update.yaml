description: Reboot the nodes that need it, control planes first and one at a time
extends: roll

params:
  force: {type: bool, default: false, description: "Update every node, whether it needs it or not"}
  packages: {type: bool, default: false, description: "Upgrade OS packages, and update the nodes that have some pending"}
  reboot_timeout: {type: duration, default: 20m, description: How long a reboot may take}

discover:
  packages: ${{ params.packages }}

let:
  due: ${{ params.force || host.needs_update }}
  leave_out: >-
    ${{ vars.due || host.update_unknown == '' ? ''
        : 'cannot tell whether it needs an update (force=true updates it anyway): ' + host.update_unknown }}
  migrate_after: ${{ hosts.filter(h, 'control-plane' in h.roles && (params.force || h.needs_update)).map(h, h.name) }}
  undo_reboot_timeout: ${{ params.reboot_timeout }}

x-pins: &pins
  except: "${{ host.spec.?packages.orValue({}).filter(name, !(host.spec.packages[name] in [null, ''])) }}"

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
    - hook: pre-reboot
    - host.reboot:
        timeout: ${{ params.reboot_timeout }}
        allow_downtime: ${{ params.allow_downtime }}
  record:
    - include: record-update
