package config

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func withInventory(t *testing.T, config, inventory string) string {
	path := write(t, "inventory: {ansible: hosts.ini}\n"+config)
	if err := os.WriteFile(filepath.Join(filepath.Dir(path), "hosts.ini"), []byte(inventory), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

const kubespray = `bastion
database
[kube-master]
cp ansible_host=192.0.2.1 ansible_ssh_host=192.0.2.2 ansible_port=2222 ansible_ssh_private_key_file=keys/cp
[etcd]
cp
[kube_node]
cp
w ansible_host=192.0.2.3 ansible_connection=ssh
[all:vars]
ansible_user=ubuntu
ansible_become_password=hunter2
`

func TestTheConfigLiesOverTheInventory(t *testing.T) {
	path := withInventory(t, "ssh: {user: ops}\nhosts: {w: {user: root, labels: {a: b}}}", kubespray)
	c := mustLoad(t, path)
	want := map[string]Host{
		"cp": {
			Address: "192.0.2.2", Roles: []string{"control-plane", "etcd"},
			Labels: map[string]string{"ansible/etcd": "true", "ansible/kube-master": "true", "ansible/kube_node": "true"},
			SSH:    SSH{User: "ubuntu", Port: 2222, IdentityFile: Path(filepath.Join(filepath.Dir(path), "keys/cp"))},
		},
		"w": {Address: "192.0.2.3", Roles: []string{"worker"}, Labels: map[string]string{"a": "b", "ansible/kube_node": "true"}, SSH: SSH{User: "root"}},
	}
	if diff := cmp.Diff(want, c.Hosts); diff != "" {
		t.Error(diff)
	}
	if len(c.Warnings) != 2 || !strings.Contains(c.Warnings[0], "bastion") ||
		!strings.HasSuffix(c.Warnings[1], "hosts.ini:12: ansible_become_password is not used; give ssh.sudo_password_file") {
		t.Errorf("got %q", c.Warnings)
	}
	if c := mustLoad(t, withInventory(t, "kubernetes: false\nssh: {sudo_password_file: pw}", kubespray)); len(c.Hosts) != 4 || c.Warnings != nil {
		t.Errorf("without a cluster: got %v, %q", c.Hosts, c.Warnings)
	}
}

func TestALoginThatCannotBeHonouredIsNamed(t *testing.T) {
	for inventory, want := range map[string]string{
		`a ansible_user="{{ u }}"`:               "hosts.ini:1: ansible_user of a is a template, which orchd cannot evaluate; give hosts.a.user or ssh.user",
		`a ansible_host="{{ h }}"`:               "give hosts.a.address in",
		"a ansible_port=ssh":                     `ansible_port of a: "ssh" is not a port`,
		"a ansible_host=-oX":                     "neither an IP address nor",
		"a\n[all:vars]\nansible_user=ops # mine": "a line of its own",
		"[all]\nansible_password=hunter2":        `"ansible_password=" is not a host name`,
		"# a":                                    "lists no host",
	} {
		if _, err := Load(withInventory(t, "", inventory)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v", inventory, err)
		}
	}
	mustLoad(t, withInventory(t, "ssh: {user: ops}\nhosts: {a: {address: 192.0.2.1}}", `a ansible_user="{{ u }}" ansible_host="{{ h }}"`))
}
