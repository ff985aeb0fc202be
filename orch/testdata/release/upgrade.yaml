description: Upgrade Kubernetes with kubeadm, every API server before any kubelet

params:
  version: {type: string, required: true, description: "The release to upgrade to, as in 1.34.3"}
  patches: {type: string, default: "", description: "A folder on every host with patches for kubeadm"}
  discard_edits: {type: bool, default: false, description: Accept that kubeadm drops hand edits to the control planes' manifests}
  ignore_preflight_errors: {type: list, default: [], description: "Those of kubeadm's own checks that may fail"}
  batch: {type: batch, description: "Workers at a time, as a count, a percent or auto; by default the group's, else 1"}
  max_batch: {type: batch, description: "A ceiling on any batch; that of batch=auto is by default 20% of the group, and at least 2"}
  topology: {type: string, default: topology.kubernetes.io/zone, description: "With batch=auto, nodes that go together share this label's value"}
  canary: {type: bool, default: true, description: Let the first worker of each group go alone}
  max_down: {type: string, default: 10%, description: "How many nodes may be down and left out, as a count or a percent"}
  drain_timeout: {type: duration, default: 10m, description: How long a drain may take}
  install_timeout: {type: duration, default: 30m, description: "How long it may take to find or install kubeadm, with the wait for the package manager's lock"}
  reboot_timeout: {type: duration, default: 20m, description: "How long kubeadm upgrade, or the install and restart of a kubelet, may take"}
  validate_timeout: {type: duration, default: 10m, description: How long an upgraded node may take to work again}
  interval: {type: duration, default: 0s, description: The pause before the next node starts}
  wait: {type: bool, default: false, description: "Wait for the next window, instead of leaving nodes out"}
  ignore_windows: {type: bool, default: false, description: Start nodes outside the pillar's windows too}
  gate_timeout: {type: duration, default: 30m, description: How long a closed gate may hold the roll before nodes are left out}
  allow_downtime: {type: bool, default: false, description: Accept that etcd with two members stops while either restarts}
  delete_emptydir: {type: bool, default: false, description: "Evict pods with an emptyDir, whose data is lost"}
  delete_unmanaged: {type: bool, default: false, description: "Evict pods without a controller, which nothing brings back"}
  skip_blocked: {type: bool, default: false, description: "Leave out the nodes that cannot be drained, instead of refusing to start"}
  blocked_timeout: {type: duration, description: "How long blocked nodes may hold the roll before they are left out; by default drain_timeout"}
  surge: {type: bool, default: false, description: Get a single replica past its budget by running a second one first}
  taint_waiting: {type: bool, default: true, description: Keep evicted pods off the nodes that are still waiting where others have room}

max_down: ${{ params.max_down }}

let:
  windows: "${{ params.ignore_windows ? [] : pillar.?windows.orValue([]) }}"
  gates: ${{ pillar.?gates.orValue([]) }}
  version: "${{ params.version.startsWith('v') ? params.version.substring(1) : params.version }}"
  # The hosts that the cluster cannot do without.
  core: ${{ hosts.filter(h, 'control-plane' in h.roles || 'etcd' in h.roles) }}
  core_down: "${{ vars.core.filter(h, h.down != '').map(h, h.name + ': ' + h.down) }}"
  control_planes_due: >-
    ${{ vars.core.filter(h, h.node && 'control-plane' in h.roles && (h.facts.?kubelet_version.orValue('') != vars.version
        || h.facts.?control_plane_version.orValue('') != vars.version)).map(h, h.name) }}

x-cluster: &cluster G@roles:control-plane or G@roles:etcd or G@roles:worker
x-core: &core G@roles:control-plane or G@roles:etcd

# Due: the Node's kubelet or control plane lacks the version, or an earlier run left it cordoned.
x-due: &due >-
  host.node && (host.unfinished || host.facts.?kubelet_version.orValue('') != vars.version || host.name in vars.control_planes_due)
x-due-and-untouched: &due-and-untouched >-
  host.node && !host.unfinished && (host.facts.?kubelet_version.orValue('') != vars.version || host.name in vars.control_planes_due)

x-kubeadm: &kubeadm
  version: ${{ params.version }}
  patches: ${{ params.patches }}
  ignore_preflight_errors: ${{ params.ignore_preflight_errors }}

x-restart: &restart
  timeout: ${{ params.reboot_timeout }}
  allow_downtime: ${{ params.allow_downtime }}

x-api-servers-first: &api-servers-first
  kubeadm.api_servers_first: ${{ params.version }}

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
  interval: ${{ params.interval }}
  steps:
    - kubeadm.installed: ${{ params.version }}
      timeout: ${{ params.install_timeout }}
    - kubeadm.upgrade_node: *kubeadm
      timeout: ${{ params.reboot_timeout }}
      when: "!('control-plane' in host.roles)"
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
    - kubeadm.upgrade_kubelet:
        <<: *restart
        version: ${{ params.version }}
    - kube.validate:
        timeout: ${{ params.validate_timeout }}
    # Its own API server answers by now. The balancer must too, before the next one goes.
    - kube.healthz:
      when: "'control-plane' in host.roles"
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

  versions:
    precheck: true
    require: [permissions]
    kubeadm.upgradable: ${{ params.version }}

  # These wait for the more telling refusal: no source offers a version that is far off.
  packages:
    precheck: true
    require: [versions, logins]
    target: *cluster
    when: *due
    batch: 32
    timeout: ${{ params.install_timeout }}
    kubeadm.offered: ${{ params.version }}

  manifests:
    precheck: true
    require: [packages]
    target: *cluster
    when: *due
    timeout: 5m
    kubeadm.unedited:
      version: ${{ params.version }}
      patches: ${{ params.patches }}
      discard: ${{ params.discard_edits }}

  # The way back from a failed upgrade. One serves all; the target is there so that a run on workers alone takes none.
  snapshot:
    target: *core
    when: *due
    batch: 1
    admit: [*in-window]
    etcd.snapshot: {pin: true}

  pre-orchestration:
    require: [snapshot]
    target: *cluster
    when: *due
    batch: 3
    admit: [*in-window]
    hook: update-pre-orchestration

  api-servers:
    require: [pre-orchestration]
    target: G@roles:control-plane
    when: host.name in vars.control_planes_due
    batch: 1
    interval: ${{ params.interval }}
    admit: [*in-window, *gates-open, etcd.leader_last]
    steps:
      - etcd.healthy: {all: true}
      - kubeadm.installed: ${{ params.version }}
        timeout: ${{ params.install_timeout }}
      - kube.migration: {due: true}
        when: "'post-start-services' in hooks"
      - kubeadm.upgrade_control_plane:
          <<: [*kubeadm, *restart]
      - kube.validate:
          timeout: ${{ params.validate_timeout }}
      - kube.healthz:

  # Nodes that an earlier run left cordoned are already out of service, so their kubelets go first.
  unfinished:
    <<: [*roll, *by-group]
    require: [api-servers]
    target: *cluster
    when: host.unfinished
    admit: [*in-window, *api-servers-first, *gates-open, *budgets-allow]

  control-planes:
    <<: *roll
    require: [unfinished]
    target: *core
    when: *due-and-untouched
    batch: 1
    admit: [*in-window, *api-servers-first, *gates-open, etcd.leader_last, *budgets-allow]

  post-start-services:
    require: [control-planes]
    target: G@roles:control-plane
    when: size(vars.control_planes_due) > 0 || host.migration_due
    batch: 3
    admit: [*owed-in-window, *api-servers-first, kube.migrated]
    include: migrate

  workers:
    <<: [*roll, *by-group]
    require: [post-start-services]
    target: G@roles:worker and not G@roles:etcd
    allow_empty: true
    when: *due-and-untouched
    canary: ${{ params.canary }}
    admit: [*in-window, *api-servers-first, kube.migrated, *gates-open, *budgets-allow]
