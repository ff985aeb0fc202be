# The steps of roll.sh. The hosts need no Python.
- hosts: all
  serial: 1
  vars:
    look: >-
      kubectl --request-timeout 2s get node {{ inventory_hostname }} -o
      'jsonpath={.status.nodeInfo.bootID} {.status.conditions[?(@.type=="Ready")].status} {.status.addresses[0].address}'
    server: "{{ '--server https://%s:6443' % before.stdout.split()[2] if inventory_hostname.startswith('cp') else '' }}"
  tasks:
    - &poll
      command: kubectl drain {{ inventory_hostname }} --ignore-daemonsets
      delegate_to: localhost
      retries: 600
      delay: 0
    - {<<: *poll, command: "{{ look }}", register: before}
    - {raw: sudo systemctl reboot, ignore_unreachable: true}
    - <<: *poll
      command: "{{ look }}"
      register: after
      until: after.rc == 0 and after.stdout.split()[0] != before.stdout.split()[0] and after.stdout.split()[1] == 'True'
    - {<<: *poll, command: "kubectl --request-timeout 2s {{ server }} get --raw /readyz"}
    - {<<: *poll, command: "kubectl uncordon {{ inventory_hostname }}"}
