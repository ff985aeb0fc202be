description: Join a spare to the cluster

params:
  target: {type: host, required: true, description: "The spare: a host in the config that is neither a Node nor an etcd member"}
  role: {type: string, enum: [control-plane, worker], description: "What it becomes; by default the role that it declares, else worker"}
  like: {type: host, default: "", description: "A Node, or a host that orchd removed, whose labels and taints it gets"}
  without: {type: list, default: [], description: Paths of static pods or API server files that the new node may lack}
  patches: {type: string, default: "", description: "A folder with patches for kubeadm, on the spare and the control planes"}
  discard_edits: {type: bool, default: false, description: Accept that a new control plane lacks the hand edits to the others' manifests}
  drop_kubelet_flags: {type: list, default: [], description: Kubelet flags of the other nodes that the new one may lack}
  ignore_preflight: {type: list, default: [], description: "kubeadm's preflight checks whose errors are only warnings"}
  join_timeout: {type: duration, default: 10m, description: How long kubeadm may take}
  validate_timeout: {type: duration, default: 10m, description: How long the new node may take to work}

let:
  spare: ${{ hosts.filter(h, h.name == params.target)[0] }}
  declared: ${{ vars.spare.may_become.filter(r, r != 'etcd') }}
  role: "${{ params.role != null ? params.role : vars.declared[?0].orValue('worker') }}"

# What the other orchestrations include, with the host at hand as the target.
steps:
  - hook: pre-join
  - kubeadm.join_packages:
  - kubeadm.join:
      role: ${{ vars.role }}
      like: ${{ params.like }}
      without: ${{ params.without }}
      patches: ${{ params.patches }}
      drop_kubelet_flags: ${{ params.drop_kubelet_flags }}
      ignore_preflight: ${{ params.ignore_preflight }}
      timeout: ${{ params.join_timeout }}
  - kube.validate:
      timeout: ${{ params.validate_timeout }}
  - hook: post-join

states:
  request:
    precheck: true
    steps:
      - include: check-spare
        with: {spare: "${{ params.target }}", role: "${{ vars.role }}"}
      - assert:
          that: ${{ params.role != null || size(vars.declared) < 2 }}
          message: ${{ params.target }} may become a control plane or a worker; say which with role=ROLE

  permissions:
    precheck: true
    kube.permitted:

  certificates:
    precheck: true
    target: ${{ hosts.filter(h, 'control-plane' in h.roles && h.up && h.login_error == '') }}
    allow_empty: true
    kubeadm.certificates:

  # A worker may join while a control plane is down. A member may not: etcd would refuse it.
  etcd-health:
    precheck: true
    when: vars.role == 'control-plane'
    etcd.healthy:

  joinable:
    precheck: true
    require: [request]
    target: ${{ [params.target] }}
    allow_down: true
    kubeadm.joinable:
      role: ${{ vars.role }}
      like: ${{ params.like }}
      without: ${{ params.without }}
      patches: ${{ params.patches }}
      drop_kubelet_flags: ${{ params.drop_kubelet_flags }}
      discard: ${{ params.discard_edits }}
      unprepared: ${{ 'pre-join' in hooks }}

  pre-run: {order: first, hook: pre-run}
  post-run: {order: last, hook: post-run}

  snapshot:
    when: vars.role == 'control-plane'
    etcd.snapshot:

  join:
    require: [snapshot]
    target: ${{ [params.target] }}
    allow_down: true
    include: join
    with:
      target: ${{ params.target }}
      role: ${{ vars.role }}
      like: ${{ params.like }}
      without: ${{ params.without }}
      patches: ${{ params.patches }}
      drop_kubelet_flags: ${{ params.drop_kubelet_flags }}
      ignore_preflight: ${{ params.ignore_preflight }}
      join_timeout: ${{ params.join_timeout }}
      validate_timeout: ${{ params.validate_timeout }}
