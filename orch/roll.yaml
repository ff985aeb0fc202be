description: Take nodes out of service, change them and put them back, control planes first; the base of every roll

params:
  batch: {type: batch, description: "Workers at a time, as a count, a percent or auto; by default the group's, else 1"}
  max_batch: {type: batch, description: "A ceiling on any batch; that of batch=auto is by default 20% of the group, and at least 2"}
  topology: {type: string, default: topology.kubernetes.io/zone, description: "With batch=auto, nodes that go together share this label's value"}
  canary: {type: bool, default: true, description: Let the first worker of each group go alone}
  pause_after: {type: list, of: group, also: [canary, control-planes], default: [], description: "Where to pause: canary, control-planes, or names of groups"}
  max_down: {type: string, default: 10%, description: "How many nodes may be down and left out, as a count or a percent"}
  drain_timeout: {type: duration, default: 10m, description: How long a drain may take}
  validate_timeout: {type: duration, default: 10m, description: How long a changed node may take to work again}
  probe_pod: {type: bool, default: true, description: Prove with a pod that a changed node can run one}
  wait_for_workloads: {type: bool, default: true, description: Start no further node until what was evicted runs again}
  stage: {type: bool, default: true, description: "Download packages and images before a node is cordoned, and keep to the versions of the run's start"}
  download_timeout: {type: duration, default: 1h, description: How long those downloads may take on a node}
  soak: {type: duration, default: 0s, description: "How long each canary must stay well, in service, before another node starts"}
  interval: {type: duration, default: 0s, description: The pause before the next node starts}
  wait: {type: bool, default: false, description: "Wait for the next window, instead of leaving nodes out"}
  ignore_windows: {type: bool, default: false, description: Start nodes outside the pillar's windows too}
  gate_timeout: {type: duration, default: 30m, description: How long a closed gate may hold the roll before nodes are left out}
  allow_downtime: {type: bool, default: false, description: Accept that etcd with two members stops while either is changed}
  delete_emptydir: {type: bool, default: false, description: "Evict pods with an emptyDir, whose data is lost"}
  delete_unmanaged: {type: bool, default: false, description: "Evict pods without a controller, which nothing brings back"}
  skip_blocked: {type: bool, default: false, description: "Leave out the nodes that cannot be drained, instead of refusing to start"}
  blocked_timeout: {type: duration, description: "How long blocked nodes may hold the roll before they are left out; by default drain_timeout"}
  ignore_obstacles: {type: list, default: [], description: "The checks of a host that do not refuse: units, swap, fstab, initramfs, packages"}
  surge: {type: bool, default: false, description: Get a single replica past its budget by running a second one first}
  taint_waiting: {type: bool, default: true, description: Keep evicted pods off the nodes that are still waiting where others have room}
  on_failure: {type: string, enum: [stop, rollback], default: stop, description: "With rollback, a node that fails gets its old files and packages back, and returns to service"}
  retry_rolled_back: {type: bool, default: false, description: Try a change again although it was rolled back}

max_down: ${{ params.max_down }}

final:
  let: [group_batch, goes_last, core_down, windows, gates, migrate_last]
  blocks: [node, take-out, put-back, soak, mend, undo, undo-possible, drain-broken, in-window, owed-in-window, gates-open, budgets-allow]

let:
  due: true # whether the host is rolled
  leave_out: "" # a reason to pass the host by, which the run then names
  own_host_last: true # whether the node that orchd runs on waits until all others are through
  migrate_after: [] # the control planes whose roll is followed by the post-start-services hook
  images: [] # to pull before the cordon, beside those of the static pods that the roll writes
  absent: [] # hosts that an earlier run took apart, so that no check asks that they work
  undo_overwrite: [] # files and packages that a rollback puts back although they have changed since
  undo_leave: [] # those that it leaves as they are
  undo_reboot_timeout: 20m
  undo_allow_downtime: ${{ params.allow_downtime }}
  undo_broken: true # whether the host that is rolled back may be past draining

  all_targets: G@roles:control-plane or G@roles:etcd or G@roles:worker
  core_targets: G@roles:control-plane or G@roles:etcd # the hosts that the cluster cannot do without
  worker_targets: G@roles:worker and not G@roles:etcd
  group_batch: >-
    ${{ 'control-plane' in host.roles || 'etcd' in host.roles ? 1
        : params.batch != null ? params.batch : groups[host.group].batch }}
  goes_last: ${{ vars.own_host_last && host.self }}
  core_down: >-
    ${{ hosts.filter(h, ('control-plane' in h.roles || 'etcd' in h.roles) && h.down != '' && h.maintenance == '' && !(h.name in vars.absent))
             .map(h, h.name + ': ' + h.down) }}
  windows: "${{ params.ignore_windows ? [] : pillar.?windows.orValue([]) }}"
  gates: ${{ pillar.?gates.orValue([]) }}
  # Where orchd runs on one of those control planes, the last of them comes after the workers.
  migrate_last: ${{ vars.own_host_last && hosts.exists(h, h.self && h.name in vars.migrate_after) }}

blocks:
  prepare: [] # while the node is in service
  change: [] # while it is drained
  record: [] # once it works again
  policies: [] # more conditions for a node to start

  stage:
    - host.downloaded:
        images: ${{ vars.images }}
        timeout: ${{ params.download_timeout }}
        ignore: &unchecked "${{ 'packages' in params.ignore_obstacles }}"
      when: params.stage && !(host.name in vars.absent)
  take-out:
    - etcd.healthy: {all: true}
      when: "'etcd' in host.roles && !(host.name in vars.absent)"
    - hook: pre-drain
      when: "!(host.name in vars.absent)"
    - kube.cordon:
        taint_waiting: ${{ params.taint_waiting }}
    - kube.drain:
        timeout: ${{ params.drain_timeout }}
        delete_emptydir: ${{ params.delete_emptydir }}
        delete_unmanaged: ${{ params.delete_unmanaged }}
        surge: ${{ params.surge }}
        wait_for_workloads: ${{ params.wait_for_workloads }}
      when: "!(host.name in vars.absent) || host.down == ''"
  node:
    - block: prepare
    - block: stage
    - block: take-out
    - block: change
    - block: put-back
  put-back:
    - kube.validate: &validate
        timeout: ${{ params.validate_timeout }}
        probe_pod: ${{ params.probe_pod }}
    # Its own API server answers by now. The balancer must too, before the next one goes.
    - kube.healthz:
      when: "'control-plane' in host.roles"
    - block: record
    - kube.uncordon:
    - kube.workloads_running:
        timeout: ${{ params.validate_timeout }}
      when: params.wait_for_workloads
    - block: soak
    - hook: post-uncordon
  soak:
    - kube.soak:
        duration: ${{ params.soak }}
        timeout: ${{ params.validate_timeout }}
        gates: ${{ vars.gates }}
        gate_timeout: ${{ params.gate_timeout }}
      when: params.soak > duration('0s')

  recovery:
    - {block: mend, when: params.on_failure == 'rollback'}

  # These take back the run in host.changed_by, or else this one.
  undo-possible:
    - undo.possible: &choices {overwrite: "${{ vars.undo_overwrite }}", leave: "${{ vars.undo_leave }}"}
  drain-broken:
    - kube.drain_broken:
        timeout: ${{ params.drain_timeout }}
        delete_emptydir: ${{ params.delete_emptydir }}
        delete_unmanaged: ${{ params.delete_unmanaged }}
        surge: ${{ params.surge }}
  undo:
    - undo.restore: *choices
    - {undo.reboot_due: , id: reboot-due}
    - {block: drain-broken, onchanges: [reboot-due], when: vars.undo_broken} # its kubelet may work again
    - {hook: pre-reboot, onchanges: [reboot-due]}
    - host.reboot:
        timeout: ${{ vars.undo_reboot_timeout }}
        allow_downtime: ${{ vars.undo_allow_downtime }}
        undrained: ${{ vars.undo_broken }}
      onchanges: [reboot-due]
    - {hook: post-reboot, onchanges: [reboot-due]}
  # What `node` is for a node that works, this is for one that is broken.
  mend:
    - block: undo-possible
    - kube.cordon:
    - block: drain-broken
    - block: undo
    - kube.validate: *validate
    - kube.healthz:
      when: "'control-plane' in host.roles"
    - undo.record:
    - kube.uncordon:
    - hook: post-uncordon

  in-window:
    - windows.open: {windows: "${{ vars.windows }}", wait: "${{ params.wait }}"}
  # Migrations finish the roll of the control planes, however late. Only those that an earlier run owes need a window.
  owed-in-window:
    - windows.open: {windows: "${{ size(vars.migrate_after) > 0 ? [] : vars.windows }}", wait: "${{ params.wait }}"}
  gates-open:
    - gates.open: {gates: "${{ vars.gates }}", timeout: "${{ params.gate_timeout }}"}
  budgets-allow:
    - kube.undisturbed:
        timeout: &blocked "${{ params.blocked_timeout != null ? params.blocked_timeout : params.drain_timeout }}"
    - kube.budgets_allow:
        timeout: *blocked
        skip_blocked: ${{ params.skip_blocked }}
        topology: ${{ params.topology }}

x-roll: &roll
  leave_out: ${{ vars.leave_out }}
  interval: ${{ params.interval }}
  steps: [block: node]
  recover: [block: recovery]
  cleanup: [hook: cleanup]

x-by-group: &by-group
  partition: ${{ host.group }}
  batch: ${{ vars.group_batch }}
  max_batch: ${{ params.max_batch }}

x-migrate: &migrate
  target: G@roles:control-plane
  batch: 3
  admit: [block: owed-in-window, kube.control_planes_updated]
  include: migrate

states:
  logins:
    precheck: true
    target: ${{ vars.all_targets }}
    ssh.ready:

  control-planes-up:
    precheck: true
    assert:
      that: ${{ size(vars.core_down) == 0 }}
      message: "mend or remove the control planes and etcd hosts that are down: ${{ vars.core_down.join('; ') }}"

  certificates:
    precheck: true
    target: ${{ vars.core_targets }}
    kubeadm.certificates:

  etcd-health:
    precheck: true
    etcd.healthy: {except: "${{ vars.absent }}"}

  etcd-redundancy:
    precheck: true
    etcd.redundant: {allow_downtime: "${{ params.allow_downtime }}"}

  api-health:
    precheck: true
    kube.healthz: {except: "${{ vars.absent }}", timeout: 20s, request_timeout: 10s}
    retry: {attempts: 3, interval: 2s}

  permissions:
    precheck: true
    kube.permitted:

  gates:
    precheck: true
    when: vars.gates != []
    gates.permitted: {gates: "${{ vars.gates }}"}

  earlier-runs:
    precheck: true
    kube.none_stranded:

  rolled-back:
    precheck: true
    when: "!params.retry_rolled_back"
    undo.not_repeated:

  drains:
    precheck: true
    kube.drainable: {skip_blocked: "${{ params.skip_blocked }}", topology: "${{ params.topology }}"}

  reboots:
    precheck: true
    require: [logins]
    target: ${{ vars.all_targets }}
    when: vars.due
    host.rebootable: {ignore: "${{ params.ignore_obstacles.filter(check, check != 'packages') }}"}

  installs:
    precheck: true
    require: [logins]
    target: ${{ vars.all_targets }}
    when: vars.due && (params.stage || !('packages' in params.ignore_obstacles))
    batch: 32
    timeout: 15m
    pkg.installable: {ignore: *unchecked}

  pre-run: {order: first, hook: pre-run}
  post-run: {order: last, hook: post-run}

  # One snapshot serves all; the target is there so that a run on workers alone takes none.
  snapshot:
    target: ${{ vars.core_targets }}
    when: vars.due
    batch: 1
    admit: [block: in-window]
    etcd.snapshot:

  pre-orchestration:
    require: [snapshot]
    target: ${{ vars.all_targets }}
    when: vars.due
    batch: 3
    admit: [block: in-window]
    hook: update-pre-orchestration

  # Nodes that an earlier run left cordoned are already out of service, so they go first.
  unfinished:
    <<: [*roll, *by-group]
    require: [pre-orchestration]
    target: ${{ vars.all_targets }}
    when: host.unfinished && vars.due && !vars.goes_last
    admit: [block: in-window, block: policies, block: gates-open, block: budgets-allow]

  control-planes:
    <<: *roll
    require: [unfinished]
    target: ${{ vars.core_targets }}
    when: vars.due && !host.unfinished && !vars.goes_last
    batch: 1
    canary: ${{ params.soak > duration('0s') }}
    pause_after: "${{ 'control-planes' in params.pause_after || host.group in params.pause_after ? ['partition'] : [] }}"
    admit: [block: in-window, block: policies, block: gates-open, etcd.leader_last, block: budgets-allow]

  post-start-services:
    <<: *migrate
    require: [control-planes]
    when: (size(vars.migrate_after) > 0 || host.migration_due) && !vars.migrate_last

  workers:
    <<: [*roll, *by-group]
    require: [post-start-services]
    target: ${{ vars.worker_targets }}
    allow_empty: true
    when: vars.due && !host.unfinished && !vars.goes_last
    canary: ${{ params.canary || 'canary' in params.pause_after || params.soak > duration('0s') }}
    pause_after: "${{ params.pause_after.filter(p, p in ['canary', host.group]).map(p, p == 'canary' ? p : 'partition') }}"
    admit: [block: in-window, block: policies, kube.migrated, block: gates-open, block: budgets-allow]

  # A reboot here ends orchd too; `orchd resume` then finishes the run.
  own-host:
    <<: *roll
    require: [workers]
    target: ${{ hosts.filter(h, h.self && h.roles.exists(role, role in ['control-plane', 'etcd', 'worker'])) }}
    allow_empty: true
    when: vars.due && vars.goes_last
    admit: [block: in-window, block: policies, kube.migrated, block: gates-open, block: budgets-allow]

  post-start-services-last:
    <<: *migrate
    require: [own-host]
    when: vars.migrate_last
