description: Renew the control planes' certificates, one after another, and add names to the API servers'
extends: roll

params:
  within: {type: duration, default: 60d, description: Renew what expires so soon}
  force: {type: bool, default: false, description: "Renew all, however long they would last"}
  sans: {type: list, default: [], description: Names and addresses to add to the API servers' certificates}

discover:
  certificates: true

let:
  due: >-
    ${{ 'control-plane' in host.roles && (params.force || host.unfinished
        || duration(host.facts.?certificates_left.orValue('-1s')) < params.within
        || params.sans.exists(name, !(name in host.facts.?api_server_names.orValue('').split(' ')))) }}
  own_host_last: false # nothing reboots

x-due: &due {within: "${{ params.within }}", force: "${{ params.force }}", sans: "${{ params.sans }}"}

blocks:
  change:
    - kubeadm.renewed: *due
    # A renewal restarts nothing by itself.
    - static_pod.restarted: {name: "${{ item }}", if_exists: true, timeout: "${{ params.validate_timeout }}"}
      for_each: [etcd, kube-apiserver, kube-controller-manager, kube-scheduler]
    - kubeadm.served: {timeout: "${{ params.validate_timeout }}"}

states:
  # The roll's own would refuse one that has expired.
  certificates: {require: [logins], when: vars.due, kubeadm.renewable: *due}
  names: {require: [own-host], when: size(params.sans) > 0, kubeadm.names_published: "${{ params.sans }}"}
  workers: ~
