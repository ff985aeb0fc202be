description: Upgrade Kubernetes with kubeadm, every API server before any kubelet
extends: roll

params:
  version: {type: string, required: true, pattern: 'v?1(\.(0|[1-9]\d{0,3})){1,2}', description: "A release, as in 1.34.3, or a minor version for its newest, as in 1.34"}
  chain: {type: bool, default: false, description: Go through as many minor versions as it takes}
  patches: {type: string, default: "", description: "A folder on every host with patches for kubeadm"}
  discard_edits: {type: bool, default: false, description: Accept that kubeadm drops hand edits to manifests and to the kubelets' settings}
  ignore_findings: {type: list, default: [], enum: [hosts, images, flags, apis, services], description: "The subjects whose blockers are only warnings"}
  ignore_preflight_errors: {type: list, default: [], description: "Those of kubeadm's own checks that may fail"}
  install_timeout: {type: duration, default: 30m, description: "How long it may take to judge a host or to install kubeadm, with the wait for the package manager's lock"}
  reboot_timeout: {type: duration, default: 20m, description: "How long kubeadm upgrade, or the install and restart of a kubelet, may take"}

discover:
  upgrade: {version: "${{ params.version }}", chain: "${{ params.chain }}"}

let:
  version: "${{ params.version.split('.').size() == 3 ? params.version.replace('v', '') : hosts[0].route[size(hosts[0].route) - 1] }}"
  hops: "${{ params.chain ? hosts[0].route.filter(hop, hop != vars.version) : [] }}"
  migrate_after: >-
    ${{ hosts.filter(h, h.node && 'control-plane' in h.roles && (h.facts.?kubelet_version.orValue('') != vars.version
        || h.facts.?control_plane_version.orValue('') != vars.version)).map(h, h.name) }}
  due: ${{ host.node && (host.unfinished || host.facts.?kubelet_version.orValue('') != vars.version || host.name in vars.migrate_after) }}
  has_settings: ${{ pillar.?kubelet.orValue(null) != null || pillar.?groups[?host.group].?kubelet.orValue(null) != null }}
  own_host_last: false # nothing reboots

x-kubeadm: &kubeadm {version: "${{ vars.version }}", patches: "${{ params.patches }}", ignore_preflight_errors: "${{ params.ignore_preflight_errors }}"}
x-restart: &restart {timeout: "${{ params.reboot_timeout }}", allow_downtime: "${{ params.allow_downtime }}"}
x-install: &install {kubeadm.installed: "${{ vars.version }}", timeout: "${{ params.install_timeout }}"}
x-validate: &validate {kube.validate: {timeout: "${{ params.validate_timeout }}", probe_pod: "${{ params.probe_pod }}"}}
# kubeadm has just written the cluster's settings, which lack the group's.
x-settings: &settings {kubelet.settings: {pillar: "${{ pillar }}"}, when: vars.has_settings}
x-control-planes: &control-planes {target: "G@roles:control-plane", batch: 1, canary: "${{ params.soak > duration('0s') }}", interval: "${{ params.interval }}"}

blocks:
  policies:
    - kubeadm.api_servers_first: ${{ vars.version }}
  prepare:
    - *install
    - kubeadm.upgrade_node: *kubeadm
      timeout: ${{ params.reboot_timeout }}
      when: "!('control-plane' in host.roles)"
  change:
    - *settings
    - kubeadm.upgrade_kubelet: {<<: *restart, version: "${{ vars.version }}"}
  # This looks ahead to the last version, which spares etcd the patch releases of the hops.
  etcd-step:
    - etcd.healthy: {all: true}
    - {kubeadm.etcd_prepared: "${{ vars.version }}", id: etcd}
    - {<<: *validate, onchanges: [etcd]}
  control-plane-works:
    - *settings
    - *validate
    - kube.healthz:
    - block: soak

states:
  versions: {precheck: true, require: [permissions], kubeadm.upgradable: {version: "${{ vars.version }}", chain: "${{ params.chain }}"}}

  # It waits for the more telling refusal: no source offers a version that is far off.
  verdict:
    precheck: true
    require: [versions, logins]
    kubeadm.fit:
      <<: *kubeadm
      pillar: ${{ pillar }}
      discard_edits: ${{ params.discard_edits }}
      ignore_findings: ${{ params.ignore_findings }}
      timeout: ${{ params.install_timeout }}

  settings:
    precheck: true
    require: [logins]
    target: ${{ vars.all_targets }}
    when: vars.due && !host.unfinished && vars.has_settings
    kubelet.has_settings: {pillar: "${{ pillar }}"}

  snapshot: {etcd.snapshot: {pin: true}} # the way back from a failed upgrade

  hops:
    require: [pre-orchestration]
    for_each: ${{ vars.hops }}
    states:
      etcd:
        <<: *control-planes
        when: item in host.hops
        admit: &admit-hop [block: in-window, kubeadm.skew_allows: "${{ item }}", block: gates-open, etcd.leader_last]
        steps:
          - backup.saved: {before: "${{ item }}"}
          - block: etcd-step
      api-servers:
        <<: *control-planes
        when: item in host.hops
        admit: *admit-hop
        steps:
          - etcd.healthy: {all: true}
          - &install-hop {<<: *install, kubeadm.installed: "${{ item }}"}
          - kubeadm.upgrade_control_plane: {<<: [*kubeadm, *restart], version: "${{ item }}"}
          - block: control-plane-works
      post-start-services:
        target: G@roles:control-plane
        when: item in host.hops
        batch: 3
        admit: [kubeadm.api_servers_first: "${{ item }}"]
        hook: post-start-services
      # Each version of kubeadm migrates the kubelet's files for itself alone. No kubelet restarts.
      kubelet-files:
        target: ${{ vars.all_targets }}
        when: item in host.hops && !('control-plane' in host.roles)
        batch: 32
        canary: true
        admit: [block: in-window, kubeadm.api_servers_first: "${{ item }}"]
        steps:
          - *install-hop
          - kubeadm.upgrade_node: {<<: *kubeadm, version: "${{ item }}"}
            timeout: ${{ params.reboot_timeout }}
          - *settings
      kubelets:
        target: ${{ vars.all_targets }}
        when: item in host.kubelet_hops
        partition: ${{ host.group }}
        batch: ${{ vars.group_batch }}
        max_batch: ${{ params.max_batch }}
        canary: ${{ params.canary || 'canary' in params.pause_after || params.soak > duration('0s') }}
        pause_after: >-
          ${{ params.pause_after.filter(p, p in [host.group, 'control-plane' in host.roles ? 'control-planes' : 'canary']).map(p, p == 'canary' ? p : 'partition') }}
        interval: ${{ params.interval }}
        admit: [block: in-window, kubeadm.api_servers_first: "${{ item }}", block: gates-open, etcd.leader_last, block: budgets-allow]
        steps:
          - block: take-out
          - kubeadm.upgrade_kubelet: {<<: *restart, version: "${{ item }}"}
          - block: put-back
        recover: [block: recovery]
        cleanup: [hook: cleanup]

  etcd:
    <<: *control-planes
    require: [hops]
    when: host.facts.?control_plane_version.orValue('') != vars.version
    admit: &admit [block: in-window, kubeadm.skew_allows: "${{ vars.version }}", block: gates-open, etcd.leader_last]
    steps:
      - backup.saved: {before: "${{ vars.version }}"}
        when: params.chain
      - block: etcd-step

  api-servers:
    <<: *control-planes
    require: [etcd]
    when: host.name in vars.migrate_after
    admit: *admit
    steps:
      - etcd.healthy: {all: true}
      - *install
      - kube.migration: {due: true}
        when: "'post-start-services' in hooks"
      - kubeadm.upgrade_control_plane: {<<: [*kubeadm, *restart]}
      - block: control-plane-works

  unfinished: {require: [api-servers]}
  post-start-services: {admit: [block: owed-in-window, block: policies, kube.migrated]}
  own-host: ~
  post-start-services-last: ~
