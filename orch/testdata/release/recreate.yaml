description: Rebuild the machines of the nodes that need an update, and join them again

params:
  batch: {type: batch, description: "Workers at a time, as a count, a percent or auto; by default the group's, else 1"}
  max_batch: {type: batch, description: "A ceiling on any batch; that of batch=auto is by default 20% of the group, and at least 2"}
  topology: {type: string, default: topology.kubernetes.io/zone, description: "With batch=auto, nodes that go together share this label's value"}
  canary: {type: bool, default: true, description: Let the first worker of each group go alone}
  force: {type: bool, default: false, description: "Recreate every node, whether it needs it or not"}
  max_down: {type: string, default: 10%, description: "How many nodes may be down and left out, as a count or a percent"}
  drain_timeout: {type: duration, default: 10m, description: How long a drain may take}
  startup_timeout: {type: duration, default: 5m, description: "How long a new machine may take to answer, once the hook has ended"}
  install_timeout: {type: duration, default: 30m, description: "How long it may take to find or install kubeadm, with the wait for the package manager's lock"}
  join_timeout: {type: duration, default: 10m, description: How long kubeadm may take}
  validate_timeout: {type: duration, default: 10m, description: How long a new node may take to work}
  interval: {type: duration, default: 0s, description: The pause before the next node starts}
  wait: {type: bool, default: false, description: "Wait for the next window, instead of leaving nodes out"}
  ignore_windows: {type: bool, default: false, description: Start nodes outside the pillar's windows too}
  gate_timeout: {type: duration, default: 30m, description: How long a closed gate may hold the roll before nodes are left out}
  abandon_data: {type: bool, default: false, description: Accept that the data in local persistent volumes is lost}
  delete_emptydir: {type: bool, default: false, description: "Evict pods with an emptyDir, whose data is lost"}
  delete_unmanaged: {type: bool, default: false, description: "Evict pods without a controller, which nothing brings back"}
  skip_blocked: {type: bool, default: false, description: "Leave out the nodes that cannot be drained, instead of refusing to start"}
  blocked_timeout: {type: duration, description: "How long blocked nodes may hold the roll before they are left out; by default drain_timeout"}
  surge: {type: bool, default: false, description: Get a single replica past its budget by running a second one first}
  taint_waiting: {type: bool, default: true, description: Keep evicted pods off the nodes that are still waiting where others have room}
  patches: {type: string, default: "", description: "A folder with patches for kubeadm, on the old machines and the new"}
  discard_edits: {type: bool, default: false, description: Accept that hand edits to the control planes' manifests are lost}
  drop_kubelet_flags: {type: list, default: [], description: "Kubelet flags from the first join that the new machines get in another way, or can go without"}
  without: {type: list, default: [], description: Paths of static pods or API server files that a new control plane may lack}
  ignore_preflight: {type: list, default: [], description: "kubeadm's preflight checks whose errors are only warnings"}

max_down: ${{ params.max_down }}

let:
  windows: "${{ params.ignore_windows ? [] : pillar.?windows.orValue([]) }}"
  gates: ${{ pillar.?gates.orValue([]) }}
  # An earlier run has taken these out of service, so no check asks that they work.
  halfway: ${{ hosts.filter(h, h.recreating).map(h, h.name) }}
  whole: ${{ hosts.filter(h, size(h.roles) > 0 && !h.recreating) }}
  # The hosts that the cluster cannot do without.
  core: ${{ vars.whole.filter(h, 'control-plane' in h.roles || 'etcd' in h.roles) }}
  core_down: "${{ vars.core.filter(h, h.down != '').map(h, h.name + ': ' + h.down) }}"
  control_planes_due: ${{ hosts.filter(h, 'control-plane' in h.roles && (params.force || h.needs_update)) }}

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
  allow_empty: true
  leave_out: >-
    ${{ !params.force && !host.needs_update
          ? (host.update_unknown == '' ? '' : 'cannot tell whether it needs an update (force=true recreates it anyway): ' + host.update_unknown)
        : 'etcd' in host.roles && !('control-plane' in host.roles) ? 'kubeadm cannot join it to the external etcd again; `orchd run update` covers it'
        : '' }}
  interval: ${{ params.interval }}
  steps:
    - etcd.healthy: {all: true}
      when: "'etcd' in host.roles && !host.recreating"
    - hook: pre-drain
      when: "!host.recreating"
    - kube.cordon:
        taint_waiting: ${{ params.taint_waiting }}
    - kube.drain:
        timeout: ${{ params.drain_timeout }}
        delete_emptydir: ${{ params.delete_emptydir }}
        delete_unmanaged: ${{ params.delete_unmanaged }}
        surge: ${{ params.surge }}
      when: host.down == ''
    - etcd.healthy: {all: true}
      when: "'etcd' in host.roles && !host.recreating"
    - recreate.begin:
        abandon_data: ${{ params.abandon_data }}
    - etcd.member_removed:
      when: "'control-plane' in host.roles"
    - service.stopped: {name: kubelet, disable: true}
      when: host.up && host.login_error == ''
    - kube.node_removed: {stopped: true} # it is drained
    - hook: recreate
      required: true
    - recreate.rebuilt:
        timeout: ${{ params.startup_timeout }}
    - hook: pre-join
    # Before the join, since the kubelet or the API server may need these files to start.
    - include: apply-spec
    - kubeadm.join_packages:
      timeout: ${{ params.install_timeout }}
    - kubeadm.join:
        role: "${{ 'control-plane' in host.roles ? 'control-plane' : 'worker' }}"
        like: ${{ host.name }}
        patches: ${{ params.patches }}
        without: ${{ params.without }}
        ignore_preflight: ${{ params.ignore_preflight }}
        timeout: ${{ params.join_timeout }}
    # And again, since kubeadm may have written over some.
    - include: apply-spec
    - hook: post-join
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
    ${{ 'control-plane' in host.roles ? 1 : params.batch != null ? params.batch : groups[host.group].batch }}
  max_batch: ${{ params.max_batch }}

states:
  logins:
    precheck: true
    target: ${{ vars.whole }}
    ssh.ready:

  control-planes-up:
    precheck: true
    assert:
      that: ${{ size(vars.core_down) == 0 }}
      message: "mend or remove the control planes and etcd hosts that are down: ${{ vars.core_down.join('; ') }}"

  etcd-health:
    precheck: true
    etcd.healthy:
      except: ${{ vars.halfway }}

  api-health:
    precheck: true
    kube.healthz: {except: "${{ vars.halfway }}", timeout: 20s, request_timeout: 10s}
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

  # A join takes its token and its CAs from these.
  certificates:
    precheck: true
    require: [logins]
    target: ${{ vars.core }}
    kubeadm.certificates:

  way-back:
    precheck: true
    require: [permissions]
    recreate.possible:

  edits:
    precheck: true
    require: [way-back, logins]
    timeout: 15m
    recreate.unedited:
      patches: ${{ params.patches }}
      discard: ${{ params.discard_edits }}
      drop_kubelet_flags: ${{ params.drop_kubelet_flags }}
      without: ${{ params.without }}

  # One snapshot serves all; the target is there so that a run on workers alone takes none.
  snapshot:
    target: ${{ vars.core }}
    when: params.force || host.needs_update
    batch: 1
    admit: [*in-window]
    etcd.snapshot:

  pre-orchestration:
    require: [snapshot]
    target: ${{ vars.whole }}
    when: params.force || host.needs_update
    batch: 3
    admit: [*in-window]
    hook: update-pre-orchestration

  # What became of these machines is unknown, so they are rebuilt from the start.
  halfway:
    <<: [*roll, *by-group]
    require: [pre-orchestration]
    target: ${{ vars.halfway }}
    allow_down: true
    admit: [*budgets-allow]

  # Nodes that an earlier run left cordoned are already out of service, so they go first.
  unfinished:
    <<: [*roll, *by-group]
    require: [halfway]
    target: ${{ vars.whole }}
    when: host.unfinished
    admit: [*in-window, *gates-open, *budgets-allow]

  control-planes:
    <<: *roll
    require: [unfinished]
    target: ${{ vars.core }}
    when: (params.force || host.needs_update) && !host.unfinished
    batch: 1
    admit: [*in-window, *gates-open, etcd.leader_last, *budgets-allow]

  post-start-services:
    require: [control-planes]
    target: G@roles:control-plane
    allow_down: true # one that was halfway is back by now
    when: size(vars.control_planes_due) > 0 || host.migration_due
    batch: 3
    admit: [*owed-in-window, kube.control_planes_updated]
    include: migrate

  workers:
    <<: [*roll, *by-group]
    require: [post-start-services]
    target: ${{ vars.whole.filter(h, h.roles == ['worker']) }}
    when: (params.force || host.needs_update) && !host.unfinished
    canary: ${{ params.canary }}
    admit: [*in-window, kube.migrated, *gates-open, *budgets-allow]
