ansible_private_key_file: keys/all
kube_owner: "{{ x }}"
