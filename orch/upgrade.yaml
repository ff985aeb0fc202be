description: Upgrade Kubernetes with kubeadm, every API server before any kubelet
extends: roll

params:
  version: {type: string, required: true, description: "The release to upgrade to, as in 1.34.3"}
  patches: {type: string, default: "", description: "A folder on every host with patches for kubeadm"}
  discard_edits: {type: bool, default: false, description: Accept that kubeadm drops hand edits to the control planes' manifests}
  ignore_preflight_errors: {type: list, default: [], description: "Those of kubeadm's own checks that may fail"}
  install_timeout: {type: duration, default: 30m, description: "How long it may take to find or install kubeadm, with the wait for the package manager's lock"}
  reboot_timeout: {type: duration, default: 20m, description: "How long kubeadm upgrade, or the install and restart of a kubelet, may take"}

let:
  version: "${{ params.version.startsWith('v') ? params.version.substring(1) : params.version }}"
  migrate_after: >-
    ${{ hosts.filter(h, h.node && 'control-plane' in h.roles && (h.facts.?kubelet_version.orValue('') != vars.version
        || h.facts.?control_plane_version.orValue('') != vars.version)).map(h, h.name) }}
  due: ${{ host.node && (host.unfinished || host.facts.?kubelet_version.orValue('') != vars.version || host.name in vars.migrate_after) }}
  own_host_last: false # nothing reboots

x-kubeadm: &kubeadm {version: "${{ params.version }}", patches: "${{ params.patches }}", ignore_preflight_errors: "${{ params.ignore_preflight_errors }}"}
x-restart: &restart {timeout: "${{ params.reboot_timeout }}", allow_downtime: "${{ params.allow_downtime }}"}
x-install: &install {kubeadm.installed: "${{ params.version }}", timeout: "${{ params.install_timeout }}"}
x-check-due: &check-due {precheck: true, target: "${{ vars.all_targets }}", when: vars.due}

blocks:
  policies:
    - kubeadm.api_servers_first: ${{ params.version }}
  prepare:
    - *install
    - kubeadm.upgrade_node: *kubeadm
      timeout: ${{ params.reboot_timeout }}
      when: "!('control-plane' in host.roles)"
  change:
    # kubeadm has just written the cluster's settings, which lack the group's.
    - kubelet.settings: {pillar: "${{ pillar }}"}
      when: pillar.?groups[?host.group].?kubelet.orValue(null) != null
    - kubeadm.upgrade_kubelet: {<<: *restart, version: "${{ params.version }}"}

states:
  versions: {precheck: true, require: [permissions], kubeadm.upgradable: "${{ params.version }}"}

  # These wait for the more telling refusal: no source offers a version that is far off.
  packages:
    <<: *check-due
    require: [versions, logins]
    batch: 32
    timeout: ${{ params.install_timeout }}
    kubeadm.offered: ${{ params.version }}

  manifests:
    <<: *check-due
    require: [packages]
    timeout: 5m
    kubeadm.unedited: {version: "${{ params.version }}", patches: "${{ params.patches }}", discard: "${{ params.discard_edits }}"}

  settings:
    <<: *check-due
    require: [logins]
    when: vars.due && !host.unfinished && pillar.?groups[?host.group].?kubelet.orValue(null) != null
    kubelet.has_settings: {pillar: "${{ pillar }}"}

  snapshot: {etcd.snapshot: {pin: true}} # the way back from a failed upgrade

  api-servers:
    require: [pre-orchestration]
    target: G@roles:control-plane
    when: host.name in vars.migrate_after
    batch: 1
    canary: ${{ params.soak > duration('0s') }}
    interval: ${{ params.interval }}
    admit: [block: in-window, block: gates-open, etcd.leader_last]
    steps:
      - etcd.healthy: {all: true}
      - *install
      - kube.migration: {due: true}
        when: "'post-start-services' in hooks"
      - kubeadm.upgrade_control_plane: {<<: [*kubeadm, *restart]}
      - kube.validate: {timeout: "${{ params.validate_timeout }}", probe_pod: "${{ params.probe_pod }}"}
      - kube.healthz:
      - block: soak

  unfinished: {require: [api-servers]}
  post-start-services: {admit: [block: owed-in-window, block: policies, kube.migrated]}
  own-host: ~
  post-start-services-last: ~
