---
all:
  vars: {ansible_user: everyone}
  hosts:
    node1: &first
      ansible_host: 192.0.2.11
      ansible_port: 2201
      ip: "{{ ansible_host }}"
    node2:
      <<: *first
      ansible_host: 192.0.2.12
    loner:
  children:
    kube_control_plane:
      hosts:
        node[1:2]:
    kube_node:
      vars: {ansible_user: node}
      hosts:
        node2:
        w[08:10].rack-a:2204:
      children:
        gpu: {hosts: w10.rack-a}
    k8s_cluster:
      vars: {ansible_user: cluster}
      children:
        kube_control_plane:
        kube_node:
    calico_rr:
      hosts: {}
a:
  vars: {ansible_user: a, ansible_group_priority: 2}
  hosts: {both: }
b:
  vars: {ansible_user: b}
  hosts: {both: }
