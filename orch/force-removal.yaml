description: Take a host out of the cluster without its help, a drain or the health checks

emergency: true
confirm: Remove ${{ params.target }} by force? Its pods are not drained, and it is wiped if it answers.

params:
  target: {type: host, required: true, description: The host to remove}
  replacement: {type: host, also: [none], default: none, description: "The spare that joins afterwards, or none"}
  fenced: {type: bool, default: false, description: "You have made sure that the host is off, so its volumes may be given to others"}
  poweroff: {type: bool, default: false, description: Power the host off if it answers and was wiped}
  without: {type: list, default: [], description: Paths of static pods or API server files that the new node may lack}
  patches: {type: string, default: "", description: "A folder with patches for kubeadm, on the spare and the control planes"}
  discard_edits: {type: bool, default: false, description: Accept that a new control plane lacks the hand edits to the others' manifests}
  drop_kubelet_flags: {type: list, default: [], description: Kubelet flags of the other nodes that the new one may lack}
  ignore_preflight: {type: list, default: [], description: "kubeadm's preflight checks whose errors are only warnings"}
  etcd_timeout: {type: duration, default: 15s, description: How long etcd may take to show that it can spare the member}
  join_timeout: {type: duration, default: 10m, description: How long kubeadm may take to join the spare}
  validate_timeout: {type: duration, default: 10m, description: How long the new node may take to work}

let:
  it: ${{ hosts.filter(h, h.name == params.target)[0] }}
  answers: ${{ vars.it.up && vars.it.login_error == '' }}
  role: "${{ 'control-plane' in vars.it.roles || vars.it.removed_as == 'control-plane' ? 'control-plane' : 'worker' }}"
  named: ${{ hosts.filter(h, h.name == params.replacement) }}
  # An earlier run has begun to join this very replacement.
  begun: ${{ vars.named.filter(h, h.name == vars.it.replaced_by && !h.spare && (!h.node || vars.role in h.roles)) }}
  fresh: "${{ size(vars.begun) == 0 ? vars.named : [] }}"

x-target: &target
  target: ${{ [params.target] }}
  allow_down: true
x-replacement: &replacement
  target: ${{ vars.fresh }}
  allow_empty: true
  allow_down: true

states:
  request:
    precheck: true
    steps:
      - include: check-removal
        with: {target: "${{ params.target }}", replacement: "${{ vars.named[?0].?name.orValue('') }}"}
      - name: a fenced host is silent
        assert:
          that: ${{ !(params.fenced && vars.it.node && vars.answers) }}
          message: fenced=true says that ${{ params.target }} is off, but it answers over SSH; switch it off, or leave out fenced=true so that it is wiped
      - include: check-spare
        when: size(vars.fresh) > 0
        with: {spare: "${{ params.replacement }}", role: "${{ vars.role }}"}

  etcd-majority:
    <<: *target
    precheck: true
    require: [request]
    etcd.removable: {force: true, timeout: "${{ params.etcd_timeout }}"}

  writers:
    <<: *target
    precheck: true
    require: [request]
    when: "!vars.answers && !params.fenced && !('fence' in hooks)"
    kube.stateless:

  joinable:
    <<: *replacement
    precheck: true
    require: [request]
    kubeadm.joinable:
      role: ${{ vars.role }}
      like: ${{ params.target }}
      without: ${{ params.without }}
      patches: ${{ params.patches }}
      drop_kubelet_flags: ${{ params.drop_kubelet_flags }}
      discard: ${{ params.discard_edits }}
      unprepared: ${{ 'pre-join' in hooks }}

  pre-run: {order: first, optional: true, hook: pre-run} # an emergency does not wait for a hook to be mended
  post-run: {order: last, hook: post-run}

  snapshot:
    optional: true
    etcd.snapshot: {timeout: 2m}

  # Before the host is stopped: of two members, both must agree to become one.
  member:
    <<: *target
    require: [snapshot]
    etcd.member_removed:

  wipe:
    <<: *target
    require: [member]
    optional: true
    when: vars.answers
    steps:
      - kubeadm.reset: {timeout: 3m}
      - kube.out_of_service:
      - host.poweroff: {undrained: true}
        when: params.poweroff

  fence: &fence
    <<: *target
    require: [member]
    optional: true
    when: vars.it.node && !vars.answers && (params.fenced || 'fence' in hooks)
    steps:
      - hook: fence
        when: "!params.fenced"
      - kube.out_of_service:

  fence-unwiped:
    <<: *fence
    onfail: [wipe]
    when: vars.it.node && vars.answers && 'fence' in hooks

  # It refuses a Node whose pods may still be writing, unless a state above has marked it out of service.
  node:
    <<: *target
    after: [member, wipe, fence, fence-unwiped]
    kube.node_removed:
      stopped: ${{ params.fenced }}

  leftovers:
    <<: *target
    after: [member, node]
    kubeadm.gone:

  join:
    <<: *replacement
    require: [member, node]
    steps:
      - kube.replaces: {removed: "${{ params.target }}", due: true}
      - include: join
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
      - &replaced
        kube.replaces: {removed: "${{ params.target }}"}

  # The host is past the pre-join hook, which is written for a spare and may harm a Node.
  finish-join:
    require: [member, node]
    target: "${{ vars.it.replacement_due ? vars.begun : [] }}"
    allow_empty: true
    steps:
      - kubeadm.join:
          role: ${{ vars.role }}
          like: ${{ params.target }}
          without: ${{ params.without }}
          patches: ${{ params.patches }}
          drop_kubelet_flags: ${{ params.drop_kubelet_flags }}
          ignore_preflight: ${{ params.ignore_preflight }}
          timeout: ${{ params.join_timeout }}
      - kube.validate:
          timeout: ${{ params.validate_timeout }}
      - hook: post-join
      - *replaced
