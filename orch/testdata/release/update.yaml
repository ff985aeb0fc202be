description: Reboot the nodes that need it, control planes first and one at a time

params:
  batch: {type: batch, description: "Workers at a time, as a count, a percent or auto; by default the group's, else 1"}
  max_batch: {type: batch, description: "A ceiling on any batch; that of batch=auto is by default 20% of the group, and at least 2"}
  topology: {type: string, default: topology.kubernetes.io/zone, description: "With batch=auto, nodes that go together share this label's value"}
  canary: {type: bool, default: true, description: Let the first worker of each group go alone}
  force: {type: bool, default: false, description: "Update every node, whether it needs it or not"}
  packages: {type: bool, default: false, description: "Upgrade OS packages, and update the nodes that have some pending"}
  max_down: {type: string, default: 10%, description: "How many nodes may be down and left out, as a count or a percent"}
  drain_timeout: {type: duration, default: 10m, description: How long a drain may take}
  reboot_timeout: {type: duration, default: 20m, description: How long a reboot may take}
  validate_timeout: {type: duration, default: 10m, description: How long a rebooted node may take to work again}
  interval: {type: duration, default: 0s, description: The pause before the next node starts}
  wait: {type: bool, default: false, description: "Wait for the next window, instead of leaving nodes out"}
  ignore_windows: {type: bool, default: false, description: Start nodes outside the pillar's windows too}
  gate_timeout: {type: duration, default: 30m, description: How long a closed gate may hold the roll before nodes are left out}
  allow_downtime: {type: bool, default: false, description: Accept that etcd with two members stops while either reboots}
  delete_emptydir: {type: bool, default: false, description: "Evict pods with an emptyDir, whose data is lost"}
  delete_unmanaged: {type: bool, default: false, description: "Evict pods without a controller, which nothing brings back"}
  skip_blocked: {type: bool, default: false, description: "Leave out the nodes that cannot be drained, instead of refusing to start"}
  blocked_timeout: {type: duration, description: "How long blocked nodes may hold the roll before they are left out; by default drain_timeout"}
  surge: {type: bool, default: false, description: Get a single replica past its budget by running a second one first}
  taint_waiting: {type: bool, default: true, description: Keep evicted pods off the nodes that are still waiting where others have room}

discover:
  packages: ${{ params.packages }}
max_down: ${{ params.max_down }}

let:
  windows: "${{ params.ignore_windows ? [] : pillar.?windows.orValue([]) }}"
  gates: ${{ pillar.?gates.orValue([]) }}
  # The hosts that the cluster cannot do without.
  core: ${{ hosts.filter(h, 'control-plane' in h.roles || 'etcd' in h.roles) }}
  core_down: "${{ vars.core.filter(h, h.down != '').map(h, h.name + ': ' + h.down) }}"
  control_planes_due: ${{ vars.core.filter(h, 'control-plane' in h.roles && (params.force || h.needs_update)) }}
  # Where orchd runs on a control plane that is due, the last of them comes after the workers.
  migrate_last: ${{ vars.control_planes_due.exists(h, h.self) }}

x-cluster: &cluster G@roles:control-plane or G@roles:etcd or G@roles:worker
x-core: &core G@roles:control-plane or G@roles:etcd

x-in-window: &in-window
  windows.open: {windows: "${{ vars.windows }}", wait: "${{ params.wait }}"}
x-gates-open: &gates-open
  gates.open: {gates: "${{ vars.gates }}", timeout: "${{ params.gate_timeout }}"}
# Migrations finish the roll of the control planes, however late. Only those that an earlier run owes need a window.
x-owed-in-window: &owed-in-window
  windows.open: {windows: "${{ size(vars.control_planes_due) > 0 ? [] : vars.windows }}", wait: "${{ params.wait }}"}
x-budgets-allow: &budgets-allow
  kube.budgets_allow:
    timeout: "${{ params.blocked_timeout != null ? params.blocked_timeout : params.drain_timeout }}"
    skip_blocked: ${{ params.skip_blocked }}
    topology: ${{ params.topology }}

x-roll: &roll
  leave_out: >-
    ${{ params.force || host.needs_update || host.update_unknown == '' ? ''
        : 'cannot tell whether it needs an update (force=true updates it anyway): ' + host.update_unknown }}
  interval: ${{ params.interval }}
  steps:
    - etcd.healthy: {all: true}
      when: "'etcd' in host.roles"
    - hook: pre-drain
    - kube.cordon:
        taint_waiting: ${{ params.taint_waiting }}
    - kube.drain:
        timeout: ${{ params.drain_timeout }}
        delete_emptydir: ${{ params.delete_emptydir }}
        delete_unmanaged: ${{ params.delete_unmanaged }}
        surge: ${{ params.surge }}
    # A package may restart etcd, and the drain may have taken long.
    - etcd.healthy: {all: true}
      when: "'etcd' in host.roles && (params.packages || size(host.spec) > 0)"
    - pkg.upgraded:
        except: "${{ host.spec.?packages.orValue({}).filter(name, !(host.spec.packages[name] in [null, ''])) }}"
      when: params.packages && !host.rebooted
    - kube.record_dirty:
        digests: ${{ host.spec_digests }}
      when: size(host.spec) > 0 && !host.rebooted
    - include: apply-spec
      when: "!host.rebooted"
    - hook: pre-reboot
      when: "!host.rebooted"
    - host.reboot:
        timeout: ${{ params.reboot_timeout }}
        allow_downtime: ${{ params.allow_downtime }}
      when: "!host.rebooted"
    - hook: post-reboot
    - kube.validate:
        timeout: ${{ params.validate_timeout }}
    # Its own API server answers by now. The balancer must too, before the next one goes.
    - kube.healthz:
      when: "'control-plane' in host.roles"
    - kube.migration: {due: true}
      when: "'control-plane' in host.roles && 'post-start-services' in hooks"
    - kube.record_update:
        digests: ${{ host.spec_digests }}
    - kube.uncordon:
    - hook: post-uncordon
  cleanup:
    - hook: cleanup

x-by-group: &by-group
  partition: ${{ host.group }}
  batch: >-
    ${{ 'control-plane' in host.roles || 'etcd' in host.roles ? 1
        : params.batch != null ? params.batch : groups[host.group].batch }}
  max_batch: ${{ params.max_batch }}

x-migrate: &migrate
  target: G@roles:control-plane
  batch: 3
  admit: [*owed-in-window, kube.control_planes_updated]
  include: migrate

states:
  logins:
    precheck: true
    target: *cluster
    ssh.ready:

  control-planes-up:
    precheck: true
    assert:
      that: ${{ size(vars.core_down) == 0 }}
      message: "mend or remove the control planes and etcd hosts that are down: ${{ vars.core_down.join('; ') }}"

  certificates:
    precheck: true
    target: *core
    kubeadm.certificates:

  etcd-health:
    precheck: true
    etcd.healthy:

  etcd-redundancy:
    precheck: true
    etcd.redundant:
      allow_downtime: ${{ params.allow_downtime }}

  api-health:
    precheck: true
    kube.healthz: {timeout: 20s, request_timeout: 10s}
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

  drains:
    precheck: true
    kube.drainable:
      skip_blocked: ${{ params.skip_blocked }}
      topology: ${{ params.topology }}

  # One snapshot serves all; the target is there so that a run on workers alone takes none.
  snapshot:
    target: *core
    when: params.force || host.needs_update
    batch: 1
    admit: [*in-window]
    etcd.snapshot:

  pre-orchestration:
    require: [snapshot]
    target: *cluster
    when: params.force || host.needs_update
    batch: 3
    admit: [*in-window]
    hook: update-pre-orchestration

  # Nodes that an earlier run left cordoned are already out of service, so they go first.
  # Windows and gates hold only those that somebody has uncordoned since.
  unfinished:
    <<: [*roll, *by-group]
    require: [pre-orchestration]
    target: *cluster
    when: host.unfinished && !host.self
    admit: [*in-window, *gates-open, *budgets-allow]

  control-planes:
    <<: *roll
    require: [unfinished]
    target: *core
    when: (params.force || host.needs_update) && !host.unfinished && !host.self
    batch: 1
    admit: [*in-window, *gates-open, etcd.leader_last, *budgets-allow]

  post-start-services:
    <<: *migrate
    require: [control-planes]
    when: (size(vars.control_planes_due) > 0 || host.migration_due) && !vars.migrate_last

  workers:
    <<: [*roll, *by-group]
    require: [post-start-services]
    target: G@roles:worker and not G@roles:etcd
    allow_empty: true
    when: (params.force || host.needs_update) && !host.unfinished && !host.self
    canary: ${{ params.canary }}
    admit: [*in-window, kube.migrated, *gates-open, *budgets-allow]

  # This reboot ends orchd too; `orchd resume` then finishes the run.
  own-host:
    <<: *roll
    require: [workers]
    target: ${{ hosts.filter(h, h.self && h.roles.exists(role, role in ['control-plane', 'etcd', 'worker'])) }}
    allow_empty: true
    when: params.force || host.needs_update
    admit: [*in-window, kube.migrated, *gates-open, *budgets-allow]

  post-start-services-last:
    <<: *migrate
    require: [own-host]
    when: vars.migrate_last
