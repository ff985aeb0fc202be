# Rolls the nodes that hold Ceph's OSDs one at a time, and lets Ceph recover in between:
#
#   kubectl label node NAME ceph-osd=true
#   orchd run update
#
# The hooks run `ceph` (15 or later) on the admin node, so the flag is cleared even if the host never
# returns. With Rook, make `ceph` a script that runs it in the toolbox pod. A host's CRUSH bucket must
# have the Node's name. The hooks do not take OSDs out: do that yourself before you remove a node.
pillar:
  values:
    groups:
      ceph: {target: "G@labels:ceph-osd:true", batch: 1}

hooks:
  # This runs before the first node of any group is cordoned.
  update-pre-orchestration:
    - name: Ceph hosts go one at a time
      when: host.group == 'ceph'
      assert:
        that: ${{ params.?batch.orValue(null) in [null, 1] }}
        message: batch would override the batch of the ceph group; set it on the other groups in the pillar instead

  pre-drain:
    - name: Ceph can spare the host
      # A host that an earlier run left cordoned may itself be why Ceph is not healthy.
      when: host.group == 'ceph' && (!host.unfinished || host.uncordoned)
      # The noout flag raises OSD_FLAGS, so HEALTH_OK cannot come while it is set.
      cmd.local: &healthy |
        report=$(ceph health detail) || exit
        echo "$report"
        case $report in HEALTH_OK*) exit 0 ;; esac
        [ "$(echo "$report" | sed -n 's/^\[...\] \([A-Z0-9_]*\):.*/\1/p')" = OSD_FLAGS ]
      timeout: 1m
      retry: &half-an-hour {attempts: 180, interval: 10s}
    - name: set noout
      when: host.group == 'ceph'
      cmd.local: ceph osd set-group noout "$ORCHD_HOST"
      timeout: 1m

  # OSD pods cannot start on a cordoned node, so the wait comes after the uncordon. The host still holds its slot.
  post-uncordon:
    - name: Ceph has recovered
      when: host.group == 'ceph'
      cmd.local: *healthy
      timeout: 1m
      retry: *half-an-hour

  # This runs after success, failure and abort.
  cleanup:
    - name: clear noout
      when: host.group == 'ceph'
      cmd.local: ceph osd unset-group noout "$ORCHD_HOST"
      timeout: 1m
      retry: 3
