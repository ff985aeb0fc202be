description: Take a host out of the cluster for good; a spare for its role, if there is one, joins first

params:
  target: {type: host, required: true, description: The host to remove}
  replacement: {type: host, also: [none], default: "", description: "The spare that takes its place, or none; by default one that declares its role"}
  poweroff: {type: bool, default: true, description: Power the host off once it is wiped}
  abandon_data: {type: bool, default: false, description: Accept that the data in its local persistent volumes is lost}
  delete_emptydir: {type: bool, default: false, description: "Evict pods with an emptyDir, whose data is lost"}
  delete_unmanaged: {type: bool, default: false, description: "Evict pods without a controller, which nothing brings back"}
  without: {type: list, default: [], description: Paths of static pods or API server files that the new node may lack}
  patches: {type: string, default: "", description: "A folder with patches for kubeadm, on the spare and the control planes"}
  discard_edits: {type: bool, default: false, description: Accept that a new control plane lacks the hand edits to the others' manifests}
  drop_kubelet_flags: {type: list, default: [], description: Kubelet flags of the other nodes that the new one may lack}
  ignore_preflight: {type: list, default: [], description: "kubeadm's preflight checks whose errors are only warnings"}
  health_timeout: {type: duration, default: 5m, description: How long each of three attempts waits for the API servers}
  drain_timeout: {type: duration, default: 10m, description: How long the drain may take}
  join_timeout: {type: duration, default: 10m, description: How long kubeadm may take to join the spare}
  validate_timeout: {type: duration, default: 10m, description: "How long the new node, and then the cluster, may take to work"}

let:
  it: ${{ hosts.filter(h, h.name == params.target)[0] }}
  role: "${{ 'control-plane' in vars.it.roles ? 'control-plane' : 'worker' }}"
  volunteers: >-
    ${{ hosts.filter(h, vars.it.node && h.spare && h.removed_as == '' && h.same_as == '' && h.up && h.login_error == '' && vars.role in h.may_become) }}
  # No name, or one.
  replacements: >-
    ${{ params.replacement == '' ? (size(vars.volunteers) > 0 ? [vars.volunteers[0].name] : [])
        : params.replacement == 'none' ? [] : [params.replacement] }}
  others: ${{ hosts.filter(h, size(h.roles) > 0 && h.name != params.target) }}
  core: ${{ vars.others.filter(h, ('control-plane' in h.roles || 'etcd' in h.roles) && h.maintenance == '') }}
  core_away: ${{ vars.others.filter(h, ('control-plane' in h.roles || 'etcd' in h.roles) && h.maintenance != '').map(h, h.name) }}
  core_down: ${{ vars.core.filter(h, !h.up).map(h, h.name) }}

# The first pre-check refuses these hosts if they are down, and says the way out.
x-target: &target
  target: ${{ [params.target] }}
  allow_down: true
x-replacement: &replacement
  target: ${{ vars.replacements }}
  allow_empty: true
  allow_down: true

x-check: &check
  precheck: true
  require: [request]

x-healthz: &healthz
  kube.healthz:
    except: ["${{ params.target }}"]
    timeout: ${{ params.health_timeout }}
  retry: {attempts: 3, interval: 2s}

states:
  request:
    precheck: true
    steps:
      - name: the target is in the cluster
        assert:
          that: ${{ size(vars.it.roles) > 0 || vars.it.same_as != '' }} # the next check says more of the latter
          message: >-
            ${{ params.target }} is neither a Node nor an etcd member;
            to clear away what may be left of it, use `orchd remove ${{ params.target }} --force`
      - include: check-removal
        with: {target: "${{ params.target }}", replacement: "${{ vars.replacements[?0].orValue('') }}"}
      - name: the target answers
        assert:
          that: ${{ vars.it.up && vars.it.login_error == '' }}
          message: >-
            ${{ params.target }} does not answer over SSH: ${{ vars.it.up ? vars.it.login_error : vars.it.down }};
            mend it, or use `orchd remove ${{ params.target }} --force`
      - name: the other control planes are up
        assert:
          that: ${{ size(vars.core_down) == 0 }}
          message: >-
            these control planes or etcd hosts are down: ${{ vars.core_down.join(', ') }};
            mend them, or first use `orchd remove ${{ vars.core_down[?0].orValue('') }} --force`
      - name: no other control plane is in maintenance
        when: size(vars.core_away) > 0 && vars.it.roles != ['worker']
        assert:
          that: false
          message: the quorum cannot count on ${{ vars.core_away.join(', ') }}; first `orchd maintenance end ${{ vars.core_away[0] }}`
      - name: another control plane answers
        assert:
          that: ${{ vars.core.exists(h, 'control-plane' in h.roles && h.login_error == '') }}
          message: "no other control plane answers over SSH: ${{ vars.core.map(h, h.name + ': ' + h.login_error).join('; ') }}"
      - include: check-spare
        when: size(vars.replacements) > 0
        with: {spare: "${{ vars.replacements[0] }}", role: "${{ vars.role }}"}

  etcd-health:
    <<: *check
    etcd.healthy:
      except: ["${{ params.target }}"]

  etcd-majority:
    <<: [*check, *target]
    etcd.removable:

  api-health:
    <<: [*check, *healthz]

  permissions:
    <<: *check
    kube.permitted:

  certificates:
    <<: *check
    target: ${{ vars.core.filter(h, h.login_error == '') + [vars.it] }}
    allow_down: true
    kubeadm.certificates:

  dispensable:
    <<: [*check, *target]
    kube.removable:
      abandon_data: ${{ params.abandon_data }}

  drainable:
    <<: *check
    require: [dispensable]
    kube.drainable:

  joinable:
    <<: [*check, *replacement]
    kubeadm.joinable:
      role: ${{ vars.role }}
      like: ${{ params.target }}
      without: ${{ params.without }}
      patches: ${{ params.patches }}
      drop_kubelet_flags: ${{ params.drop_kubelet_flags }}
      discard: ${{ params.discard_edits }}
      unprepared: ${{ 'pre-join' in hooks }}

  # Last, so that the hook never runs for a removal that is refused anyway.
  pre-orchestration:
    <<: *target
    precheck: true
    require: [etcd-health, etcd-majority, api-health, permissions, certificates, drainable, joinable]
    hook: remove-pre-orchestration

  pre-run: {order: first, hook: pre-run}
  post-run: {order: last, hook: post-run}

  snapshot:
    etcd.snapshot:

  join:
    <<: *replacement
    require: [snapshot]
    include: join
    with:
      target: ${{ host.name }}
      role: ${{ vars.role }}
      like: ${{ params.target }}
      without: ${{ params.without }}
      patches: ${{ params.patches }}
      drop_kubelet_flags: ${{ params.drop_kubelet_flags }}
      ignore_preflight: ${{ params.ignore_preflight }}
      join_timeout: ${{ params.join_timeout }}
      validate_timeout: ${{ params.validate_timeout }}

  # A resumed run repeats the drain for as long as this state lasts, which is as long as a pod could start.
  withdraw:
    <<: *target
    require: [join]
    steps:
      - kube.cordon:
      - kube.drain:
          final: true
          timeout: ${{ params.drain_timeout }}
          delete_emptydir: ${{ params.delete_emptydir }}
          delete_unmanaged: ${{ params.delete_unmanaged }}
      - etcd.member_removed:
      - service.stopped: {name: kubelet, disable: true}
        when: host.node

  wipe:
    <<: *target
    require: [withdraw]
    steps:
      - hook: remove-pre-reboot
      - kubeadm.reset:
      - host.poweroff: {undrained: true} # nothing runs there any more
        when: params.poweroff
      - kube.node_removed: {stopped: true}

  post-orchestration:
    require: [wipe]
    target: ${{ vars.others.filter(h, h.down == '').map(h, h.name) + vars.replacements }}
    allow_empty: true
    batch: 1
    hook: remove-post-orchestration

  validate:
    require: [post-orchestration]
    steps:
      - etcd.healthy:
      - kube.validate:
          except: ["${{ params.target }}"]
          timeout: ${{ params.validate_timeout }}
      - <<: *healthz
