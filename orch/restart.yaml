description: Restart a systemd unit on every node, each drained first and proven afterwards
extends: roll

params:
  unit: {type: string, required: true, description: "The unit, as in containerd"}

let:
  own_host_last: false # nothing reboots

blocks:
  change:
    - service.restarted: ${{ params.unit }}

states:
  units:
    precheck: true
    require: [logins]
    target: ${{ vars.all_targets }}
    service.exists: ${{ params.unit }}
