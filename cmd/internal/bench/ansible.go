package main

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
)

const ansibleConfig = `[defaults]
forks = 50
gathering = explicit
interpreter_python = /usr/bin/python3
local_tmp = %[1]s/ansible
remote_tmp = %[1]s/ansible

[ssh_connection]
pipelining = true
ssh_args = -F %[2]s -o ControlMaster=auto -o ControlPersist=10m -o ControlPath=%[1]s/master-%%n
`

// lacksAnsible says so in the table too.
func (b *bench) lacksAnsible() bool {
	if b.ansible == "" {
		b.note("Ansible", "not measured: install micromamba, or give the path of ansible-playbook as ANSIBLE")
	}
	return b.ansible == ""
}

// playbook runs one on the hosts. prefix goes before its command line.
func (b *bench) playbook(ctx context.Context, text, sshConfig string, hosts []string, prefix ...string) (cost, error) {
	program, err := filepath.Abs(b.ansible)
	if err != nil {
		return cost{}, err
	}
	if err := b.write(map[string]string{"ansible.cfg": fmt.Sprintf(ansibleConfig, b.dir, sshConfig), "playbook.yaml": text}); err != nil {
		return cost{}, err
	}
	env := []string{"ANSIBLE_CONFIG=" + b.path("ansible.cfg"), "ANSIBLE_HOME=" + b.path("ansible"), "LC_ALL=C.UTF-8"}
	took, err := b.measure(ctx, env, append(prefix, program, "-i", strings.Join(hosts, ",")+",", "playbook.yaml")...)
	return took, errors.Join(err, b.closeMasters())
}
