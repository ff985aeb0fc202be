ansible_private_key_file: first
ansible_become: true
