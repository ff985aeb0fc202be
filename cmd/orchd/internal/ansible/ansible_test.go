package ansible

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// A listing is a host's groups and variables, as text.
type listing struct {
	Groups []string
	Vars   map[string]string
}

// ansiblesAnswer reads what `ansible-inventory -i FILE --list` printed.
func ansiblesAnswer(t *testing.T, file string) map[string]*listing {
	text, err := os.ReadFile(file + ".json")
	var groups map[string]struct {
		Hosts, Children []string
		Hostvars        map[string]map[string]any
	}
	if err != nil || json.Unmarshal(text, &groups) != nil {
		t.Fatal(file, err)
	}
	hosts := map[string]*listing{}
	for name, vars := range groups["_meta"].Hostvars {
		hosts[name] = &listing{Vars: map[string]string{}}
		for key, value := range vars {
			if strings.HasPrefix(key, "ansible_") {
				hosts[name].Vars[key] = fmt.Sprint(value)
			}
		}
	}
	var enter func(top, group string)
	enter = func(top, group string) {
		for _, name := range groups[group].Hosts {
			hosts[name].Groups = slices.Compact(slices.Sorted(slices.Values(append(hosts[name].Groups, top))))
		}
		for _, child := range groups[group].Children {
			enter(top, child)
		}
	}
	for name := range groups {
		if name != everyone && name != ungrouped {
			enter(name, name)
		}
	}
	return hosts
}

func TestAnsibleAgrees(t *testing.T) {
	for _, file := range []string{"testdata/hosts.ini", "testdata/hosts.yaml"} {
		hosts, warnings, err := Load(file)
		got := map[string]*listing{}
		for _, h := range hosts {
			got[h.Name] = &listing{Groups: h.Groups, Vars: map[string]string{}}
			for name, value := range h.Vars {
				if name != "ansible_group_priority" { // Ansible keeps it to itself.
					got[h.Name].Vars[name] = value.Text
				}
			}
		}
		if diff := cmp.Diff(ansiblesAnswer(t, file), got); diff != "" || err != nil || warnings != nil {
			t.Errorf("%s: %v, %q (-Ansible +orchd):\n%s", file, err, warnings, diff)
		}
	}
}

// load writes files, given as name and text in turn, and reads the first.
func load(t *testing.T, files ...string) ([]Host, []string, error) {
	dir := t.TempDir()
	for pair := range slices.Chunk(files, 2) {
		path := filepath.Join(dir, pair[0])
		if os.MkdirAll(filepath.Dir(path), 0o700) != nil || os.WriteFile(path, []byte(pair[1]), 0o600) != nil {
			t.Fatal("cannot write", path)
		}
	}
	return Load(filepath.Join(dir, files[0]))
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	for name, text := range map[string]string{
		"hosts.ini": "\ufeff[g]\r\n\ta\tansible_user=u \r\n", "hosts": "[g]\na ansible_user=u", "hosts.cfg": "[g]\ra ansible_user=u\r",
		"inventory": "# c\n\ng:\n  hosts: {a: {ansible_user: u}}", "hosts.json": `{"g": {"hosts": {"a": {"ansible_user": "u"}}}}`,
	} {
		hosts, _, err := load(t, name, text)
		if err != nil || len(hosts) != 1 || fmt.Sprint(hosts[0].Name, hosts[0].Groups, hosts[0].Vars["ansible_user"].Text) != "a[g]u" {
			t.Errorf("%s: got %+v, %v", name, hosts, err)
		}
	}
}

var faulty = []struct{ name, text, want string }{
	{"i", "[a b]", "i:1: a section is"},
	{"i", "[a:var]", "i:1: a section is"},
	{"i", "a\n[web:vars]\nx=1", "i:2: there is no section [web]"},
	{"i", "[a:children]\nb", "i:2: there is no section [b]"},
	{"i", "[a:children]\nb\n[b:children]\na", "contains itself"},
	{"i", "[a:children]\nall", "contains itself"},
	{"i", "[all:vars]\nhunter2", "i:2: expected name=value"},
	{"i", "a ansible_password='hunter2", "never closed"},
	{"i", "a ansible_user={{ hunter2 }}", "needs quotes"},
	{"i", "a[3:1]", "from low to high"},
	{"i", "a[01:100]", "a range is"},
	{"i", "a[1-3]", "a range is"},
	{"i", "a[0:999999999]", "limit of 100000"},
	{"i", "a[1:999][1:999]", "limit of 100000"},
	{"i.ini", "all:\n  hosts:", "must end in .yaml"},
	{"i", "#!/usr/bin/python3", "is a script"},
	{"i", "$ANSIBLE_VAULT;1.1;AES256\n00", "encrypted"},
	{"i.yml", "plugin: aws_ec2", "no static inventory"},
	{"i.yml", "all: {hosts: [a, b]}", "i.yml:1:14: hosts must be a map, not a list"},
	{"i.yml", "all: {host: {a: }}", "i.yml:1:7: a group has only"},
	{"i.yml", "all: {hosts: {a: hunter2}}", "the host a must be a map"},
	{"i.yml", "all: {vars: {ansible_password: \"hunter2}}", "never closed"},
}

func TestFaultsAreNamedAndShowNoValue(t *testing.T) {
	for _, c := range faulty {
		if _, _, err := load(t, c.name, c.text); err == nil || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q: got %v, want %q", c.text, err, c.want)
		}
	}
}

func TestWhatCannotBeEvaluated(t *testing.T) {
	hosts, warnings, err := load(t, "hosts.ini", `a ansible_host="{{ x }}"`,
		"group_vars/all/login.yml", "ansible_user: !vault |\n  $ANSIBLE_VAULT;1.1;AES256\n  00\nansible_port: [1]",
		"group_vars/all/other.yml", "# ansible_user: x\na: 1\na: '{{ ansible_host }}'",
		"group_vars/all/vault.yml", "$ANSIBLE_VAULT;1.1;AES256\n00")
	if err != nil || len(warnings) != 1 || !strings.Contains(warnings[0], "vault.yml is encrypted") {
		t.Fatalf("got %q, %v", warnings, err)
	}
	for name, want := range map[string]string{"ansible_host": "a template", "ansible_user": "a vault value", "ansible_port": "a list"} {
		if got := hosts[0].Vars[name].Opaque; got != want {
			t.Errorf("%s is %q", name, got)
		}
	}
}

func FuzzINI(f *testing.F) {
	for _, c := range faulty {
		f.Add(c.text)
	}
	f.Add("[g]\nw[08:12:2].r[a:b]:22 ansible_user='u' # c\n[p:children]\ng\n[p:vars]\nansible_port=2")
	f.Fuzz(func(t *testing.T, text string) {
		inv := &inventory{groups: map[string]*group{}, hosts: map[string]*member{}}
		if inv.readINI("i", []byte(text)) != nil {
			return
		}
		for name := range inv.hosts {
			if h := inv.resolve(name, inv.group(everyone), nil); strings.Contains(name, "[") || slices.Contains(h.Groups, everyone) {
				t.Errorf("got %+v", h)
			}
		}
	})
}
