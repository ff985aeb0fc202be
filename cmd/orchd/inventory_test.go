package main

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"testing"
)

func TestAnAnsibleInventoryGivesLoginsAndGroups(t *testing.T) {
	a := newCluster(t, size(1, 3), upToDate("cp1"))
	dir := filepath.Dir(a.ConfigPath())
	sshConfig, err := os.ReadFile(filepath.Join(dir, "ssh_config"))
	a.must(err)
	a.write("hosts.ini", fmt.Sprintf(`[kube_control_plane]
cp1 ansible_host=%s ansible_user=root
[kube_node]
worker[1:3]
[gpu]
worker[2:3]
[all:vars]
ansible_user=ops
ansible_port=%s
ansible_ssh_private_key_file=%s/id_ed25519
ansible_become_method=su
`, a.addresses()["cp1"], regexp.MustCompile(`Port (\d+)`).FindSubmatch(sshConfig)[1], dir))
	a.write("ssh_config", "IdentitiesOnly yes\n")
	a.env = append(a.env, "ORCHD_CONFIG="+a.write("orchd.yaml", fmt.Sprintf(`kubernetes: {kubeconfig: %s}
ssh: {config: ssh_config, known_hosts: %s/known_hosts}
inventory: {ansible: hosts.ini}
pillar: {values: {groups: {gpu: {target: "G@labels:ansible/gpu"}}}}
state_dir: state`, a.KubeconfigPath(), dir)))
	a.orchd(0, "exec", "*", "--", "true").says("cp1, worker1, worker2, worker3: ok", "hosts.ini:11: ansible_become_method is not used")
	a.orchd(0, "run", "update", "--group", "gpu")
	a.wantReboots("worker2", "worker3")
}
