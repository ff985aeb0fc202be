description: Give the nodes that a run changed their old files and packages back, the broken ones first
extends: roll

params:
  run: {type: string, default: "", description: "The run to take back; by default the last that changed a host"}
  overwrite: {type: list, default: [], description: Paths and packages to put back although they have changed since}
  leave: {type: list, default: [], description: Paths and packages to leave as they are}
  reboot_timeout: {type: duration, default: 20m, description: How long a reboot may take}
  on_failure: ~
  retry_rolled_back: ~
  ignore_obstacles: ~
  stage: ~
  download_timeout: ~

discover:
  rollback: ${{ params.run }}

let:
  due: ${{ host.changed_by != '' }}
  absent: >-
    ${{ hosts.filter(h, h.changed_by != '' && h.up && h.login_error == '' && !(h.down in ['quarantined', 'in maintenance']) && (h.unfinished || h.down != ''))
             .map(h, h.name) }}
  all_targets: ${{ hosts.filter(h, size(h.roles) > 0 && !(h.name in vars.absent) && (h.down == '' || h.changed_by != '')) }}
  core_targets: ${{ vars.all_targets.filter(h, 'control-plane' in h.roles || 'etcd' in h.roles) }}
  worker_targets: ${{ vars.all_targets.filter(h, h.roles == ['worker']) }}
  undo_overwrite: ${{ params.overwrite }}
  undo_leave: ${{ params.leave }}
  undo_reboot_timeout: ${{ params.reboot_timeout }}
  undo_broken: ${{ host.name in vars.absent }}

blocks:
  change: [block: undo]
  record: [undo.record: ]
  recovery: ~
  stage: ~

states:
  kept:
    precheck: true
    target: ${{ hosts.filter(h, h.changed_by != '' && (h.down == '' || h.name in vars.absent)) }}
    allow_empty: true
    allow_down: true
    steps: [block: undo-possible]

  # They are out of service already, so no window or gate holds them up.
  broken:
    target: ${{ vars.absent }}
    allow_empty: true
    allow_down: true
    batch: 1
    steps:
      - {hook: pre-drain, optional: true, when: "!host.unfinished"}
      - block: mend
    cleanup: [hook: cleanup]

  configmaps:
    require: [own-host]
    when: hosts.exists(h, h.changed_by != '')
    kubeadm.unpublished:

  logins: {allow_empty: true}
  certificates: {allow_empty: true}
  drains: {when: size(vars.absent) == 0} # what a broken node blocks, mending it may free
  snapshot: {require: [broken], allow_empty: true}
  pre-orchestration: {allow_empty: true}
  control-planes: {allow_empty: true}
  earlier-runs: ~
  rolled-back: ~
  reboots: ~ # the obstacle may be what is taken back
  installs: ~
  unfinished: ~
  post-start-services: ~
  post-start-services-last: ~
