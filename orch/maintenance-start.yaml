description: Drain one node and leave it out of service, so that other runs pass it by
extends: roll

params:
  target: {type: host, required: true, description: The node}
  reason: {type: string, default: "", description: Why it is out of service}
  by: {type: string, default: "", description: "Who takes it out; by default you, on this machine"}

let:
  due: ${{ host.name == params.target }}
  own_host_last: false # nothing reboots

blocks:
  leave-out:
    - block: take-out
    - kube.workloads_running: {timeout: "${{ params.validate_timeout }}"}
      when: params.wait_for_workloads
    - kube.maintenance: {reason: "${{ params.reason }}", by: "${{ params.by }}", probe_pod: "${{ params.probe_pod }}"}

states:
  request:
    precheck: true
    assert:
      that: ${{ hosts.exists(h, h.name == params.target && h.node) }}
      message: ${{ params.target }} is no Node, so there is nothing to drain

  unfinished: {steps: [block: leave-out]}
  control-planes: {steps: [block: leave-out]}
  workers: {steps: [block: leave-out]}
  pre-orchestration: ~
  post-start-services: ~
  post-start-services-last: ~
