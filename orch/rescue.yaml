description: Find out over SSH why the cluster is down, and take the route back that loses least

lock: local
emergency: true
confirm: Take this route?

params:
  fenced: {type: list, default: [], description: The silent control planes that you have made sure are off}
  backup: {type: string, default: "", description: The backup or bare snapshot for when no data is left; by default the newest}
  identity: {type: string, default: "", description: "The file with the age key, for a backup that is encrypted"}

discover:
  diagnosis: {fenced: "${{ params.fenced }}", backup: "${{ params.backup }}", identity: "${{ params.identity }}"}

let:
  founders: ${{ hosts.filter(h, 'found' in h.remedies) }}
  # A restore stops nothing until its data is on the hosts.
  halted_last: ${{ vars.founders.filter(h, !('furnish' in h.remedies) && !hosts.exists(other, 'survive' in other.remedies)).map(h, h.name) }}
  replaced: ${{ hosts.filter(h, 'replace' in h.remedies) }}
  passed_by: ${{ hosts.filter(h, 'etcd' in h.roles && !('make-room' in h.remedies)).map(h, h.name) }}

# The diagnosis gives each host its remedies, and a state that no host needs is empty.
x-all: &all {allow_empty: true, allow_down: true, batch: 50}

states:
  alone: {precheck: true, when: size(vars.founders) > 0, rescue.alone: }

  pre-run: {order: first, optional: true, hook: pre-run} # an emergency does not wait for a hook to be mended
  post-run: {order: last, hook: post-run}

  fence:
    <<: *all
    target: ${{ hosts.filter(h, 'fence' in h.remedies) }}
    hook: fence

  halt:
    <<: *all
    require: [fence]
    target: ${{ hosts.filter(h, 'halt' in h.remedies && !(h.name in vars.halted_last)) }}
    steps:
      - rescue.halted:
      - {rescue.retired: , when: "'retire' in host.remedies"}
      - {rescue.put_back: , when: "'put-back' in host.remedies"}

  database:
    require: [halt]
    when: size(vars.founders) > 0
    rescue.recovered:
      backup: ${{ vars.founders[?0].?facts.?backup.orValue('') }}
      identity: ${{ vars.founders[?0].?facts.?backup_identity.orValue('') }}

  files:
    <<: *all
    require: [halt, database]
    target: ${{ hosts.filter(h, 'furnish' in h.remedies) }}
    rescue.furnished:

  stage: {<<: *all, require: [files], target: "${{ vars.founders }}", rescue.staged: }
  halt-last: {<<: *all, require: [stage], target: "${{ vars.halted_last }}", rescue.halted: }
  swap: {<<: *all, require: [halt-last], target: "${{ vars.founders }}", rescue.swapped: }

  certificates:
    <<: *all
    require: [swap]
    target: ${{ hosts.filter(h, 'renew' in h.remedies && 'control-plane' in h.roles) }}
    batch: 1
    rescue.renewed:

  start:
    <<: *all
    require: [certificates]
    target: ${{ hosts.filter(h, 'start' in h.remedies && !('replace' in h.remedies)) }}
    rescue.started:

  etcd:
    <<: *all
    require: [start]
    target: ${{ hosts.filter(h, 'mend' in h.remedies && 'etcd' in h.roles && !('replace' in h.remedies)) }}
    rescue.pod_mended: etcd

  room:
    require: [etcd]
    when: hosts.exists(h, 'make-room' in h.remedies)
    steps:
      - etcd.defragmented: {allow_downtime: true, except: "${{ vars.passed_by }}"}
      - etcd.disarmed: {except: "${{ vars.passed_by }}"}

  # etcd takes in no member while another is away, so all go before the first comes back.
  expel: {<<: *all, require: [etcd, room], target: "${{ vars.replaced }}", batch: 1, rescue.expelled: }
  rejoin: {<<: *all, require: [expel], target: "${{ vars.replaced }}", batch: 1, rescue.rejoined: }

  control-planes:
    <<: *all
    require: [rejoin]
    target: ${{ hosts.filter(h, 'mend' in h.remedies) }}
    steps:
      - rescue.pod_mended: ${{ item }}
        for_each: [kube-apiserver, kube-controller-manager, kube-scheduler]

  kubeconfig:
    <<: *all
    require: [control-planes]
    target: ${{ hosts.filter(h, 'kubeconfig' in h.remedies) }}
    rescue.kubeconfig:

  kubelets:
    <<: *all
    require: [control-planes]
    target: ${{ hosts.filter(h, !('control-plane' in h.roles) && ('renew' in h.remedies || 'restart' in h.remedies)) }}
    steps:
      - {rescue.renewed: , when: "'renew' in host.remedies"}
      - {rescue.started: {again: true}, when: "!('renew' in host.remedies)"}

  tidy:
    <<: *all
    require: [kubelets]
    target: ${{ hosts.filter(h, 'tidy' in h.remedies) }}
    rescue.tidied:

  proof:
    <<: *all
    require: [tidy]
    target: ${{ hosts.filter(h, 'prove' in h.remedies) }}
    rescue.proven:
