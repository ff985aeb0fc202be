description: Rebuild the machines of the nodes that need an update, and join them again
extends: roll

params:
  force: {type: bool, default: false, description: "Recreate every node, whether it needs it or not"}
  startup_timeout: {type: duration, default: 5m, description: "How long a new machine may take to answer, once the hook has ended"}
  install_timeout: {type: duration, default: 30m, description: "How long it may take to find or install kubeadm, with the wait for the package manager's lock"}
  join_timeout: {type: duration, default: 10m, description: How long kubeadm may take}
  abandon_data: {type: bool, default: false, description: Accept that the data in local persistent volumes is lost}
  patches: {type: string, default: "", description: "A folder with patches for kubeadm, on the old machines and the new"}
  discard_edits: {type: bool, default: false, description: Accept that hand edits to the control planes' manifests are lost}
  drop_kubelet_flags: {type: list, default: [], description: "Kubelet flags from the first join that the new machines get in another way, or can go without"}
  without: {type: list, default: [], description: Paths of static pods or API server files that a new control plane may lack}
  ignore_preflight: {type: list, default: [], description: "kubeadm's preflight checks whose errors are only warnings"}
  allow_downtime: ~ # a member is removed, not stopped

let:
  due: ${{ params.force || host.needs_update }}
  leave_out: >-
    ${{ !vars.due ? (host.update_unknown == '' ? '' : 'cannot tell whether it needs an update (force=true recreates it anyway): ' + host.update_unknown)
        : 'etcd' in host.roles && !('control-plane' in host.roles) ? 'kubeadm cannot join it to the external etcd again; `orchd run update` covers it'
        : '' }}
  migrate_after: ${{ hosts.filter(h, 'control-plane' in h.roles && (params.force || h.needs_update)).map(h, h.name) }}
  own_host_last: false # the pre-checks refuse it
  undo_allow_downtime: false
  absent: ${{ hosts.filter(h, h.recreating).map(h, h.name) }}
  all_targets: ${{ hosts.filter(h, size(h.roles) > 0 && !h.recreating) }}
  core_targets: ${{ vars.all_targets.filter(h, 'control-plane' in h.roles || 'etcd' in h.roles) }}
  worker_targets: ${{ vars.all_targets.filter(h, h.roles == ['worker']) }}

x-like-before: &like-before {patches: "${{ params.patches }}", without: "${{ params.without }}"}

blocks:
  change:
    - etcd.healthy: {all: true}
      when: "'etcd' in host.roles && !host.recreating"
    - recreate.begin: {abandon_data: "${{ params.abandon_data }}"}
    - etcd.member_removed:
      when: "'control-plane' in host.roles"
    - service.stopped: {name: kubelet, disable: true}
      when: host.up && host.login_error == ''
    - kube.node_removed: {stopped: true} # it is drained
    - {hook: recreate, required: true}
    - recreate.rebuilt: {timeout: "${{ params.startup_timeout }}"}
    - hook: pre-join
    - include: apply-spec # before the join, since the kubelet or the API server may need these files to start
    - kubeadm.join_packages:
      timeout: ${{ params.install_timeout }}
    - kubeadm.join:
        <<: *like-before
        role: "${{ 'control-plane' in host.roles ? 'control-plane' : 'worker' }}"
        like: ${{ host.name }}
        ignore_preflight: ${{ params.ignore_preflight }}
        timeout: ${{ params.join_timeout }}
    - include: apply-spec # and again, since kubeadm may have written over some
    - hook: post-join
  record:
    - include: record-update

states:
  certificates: {require: [logins]} # a join takes its token and its CAs from these hosts
  way-back: {precheck: true, require: [permissions], recreate.possible: }
  edits:
    precheck: true
    require: [way-back, logins]
    timeout: 15m
    recreate.unedited: {<<: *like-before, discard: "${{ params.discard_edits }}", drop_kubelet_flags: "${{ params.drop_kubelet_flags }}"}

  # What became of these machines is unknown, so they are rebuilt from the start.
  halfway:
    require: [pre-orchestration]
    target: ${{ vars.absent }}
    allow_empty: true
    allow_down: true
    leave_out: ${{ vars.leave_out }}
    partition: ${{ host.group }}
    batch: ${{ vars.group_batch }}
    max_batch: ${{ params.max_batch }}
    interval: ${{ params.interval }}
    admit: [block: budgets-allow]
    steps: [block: node]
    cleanup: [hook: cleanup]

  unfinished: {require: [halfway]}
  post-start-services: {allow_down: true} # one that was halfway is back by now
  etcd-redundancy: ~
  own-host: ~
  post-start-services-last: ~
