package config

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"orchd/engine/document"
	"orchd/engine/pillar"
	"orchd/modules/ssh"
)

func write(t testing.TB, text string) string {
	path := filepath.Join(t.TempDir(), "orchd.yaml")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func mustLoad(t testing.TB, path string) *Config {
	t.Helper()
	c, err := Load(path)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func TestLoad(t *testing.T) {
	t.Setenv("HOME", "/home/ops")
	path := write(t, `
kubernetes: {kubeconfig: /admin.conf, context: prod}
ssh: {user: ops, identity_file: ~/.ssh/id, sudo: no}
hosts:
  spare1: {address: "[fd00::9]", roles: worker, port: 2222, sudo_password_file: pw}
  w1:
pillar: {files: p.yaml, api: {url: "https://config.example", max_stale: 7d}, secrets: []}
hooks: {pre-reboot: [{cmd.run: "true"}]}
state_dir: state
`)
	c, dir := mustLoad(t, path), filepath.Dir(path)
	for _, diff := range []string{
		cmp.Diff(Kubernetes{Kubeconfig: "/admin.conf", Context: "prod"}, c.Kubernetes),
		cmp.Diff(ssh.Login{User: "ops", IdentityFile: "/home/ops/.ssh/id", Sudo: new(false)}, c.Login()),
		cmp.Diff(map[string]ssh.Target{
			"spare1": {Name: "spare1", Address: "fd00::9", Pinned: true, Login: ssh.Login{Port: 2222, SudoPasswordFile: dir + "/pw"}},
			"w1":     {Name: "w1"},
		}, c.Targets()),
		cmp.Diff(pillar.Options{
			Files: []string{dir + "/p.yaml"}, Secrets: []string{}, CacheDir: dir + "/state",
			API: &pillar.API{URL: "https://config.example", MaxStale: 168 * time.Hour},
		}, c.PillarOptions()),
		cmp.Diff(`[{"cmd.run":"true"}]`, string(c.Hooks["pre-reboot"].JSON())),
	} {
		if diff != "" {
			t.Error(diff)
		}
	}
}

func TestSearchOrderAndDefaults(t *testing.T) {
	t.Chdir(filepath.Dir(write(t, "kubernetes: false")))
	t.Setenv("ORCHD_CONFIG", "")
	t.Setenv("XDG_STATE_HOME", "/xdg")
	if c := mustLoad(t, ""); !c.Kubernetes.Disabled || c.StateDir != "/xdg/orchd" {
		t.Errorf("got %+v", c)
	}
	fromEnv, fromFlag := write(t, ""), write(t, "")
	t.Setenv("ORCHD_CONFIG", fromEnv)
	t.Setenv("XDG_STATE_HOME", "")
	t.Setenv("HOME", "/home/ops")
	if c := mustLoad(t, ""); c.File != fromEnv || c.Kubernetes.Disabled || c.StateDir != "/home/ops/.local/state/orchd" {
		t.Errorf("got %+v", c)
	}
	if c := mustLoad(t, fromFlag); c.File != fromFlag {
		t.Errorf("read %s", c.File)
	}
	if _, err := Load("missing.yaml"); err == nil {
		t.Error("a missing file was passed over")
	}
}

func TestFaults(t *testing.T) {
	for text, want := range map[string]string{
		"shh: {}":                               `:1:1: unknown key "shh"`,
		"kubernetes: prod":                      "expected false",
		"kubernetes: {contxt: a}":               `did you mean "context"`,
		"ssh: {port: 70000}":                    "not a port",
		"hosts: {a: {roles: [controlplane]}}":   `did you mean "control-plane"`,
		"hosts: {a: {address: '192.0.2.1:22'}}": "their own keys",
		"hosts: {w*: {}}":                       "not a host name",
		"etcd: {cert_file: c}":                  "cert_file needs key_file",
		"pillar: {api: {timeout: 1}}":           `"url" is required`,
		"pillar: {api: 'u:hunter2@h'}":          "https://",
		"pillar: {api: {max_stale: 0}}":         "more than zero",
		"pillar: {values: [hunter2]}":           "expected a map",
		"pillar: {secrets: '[a'}":               "brackets",
	} {
		if _, err := Load(write(t, text)); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}

func TestEveryFieldIsDocumented(t *testing.T) {
	for types := []reflect.Type{reflect.TypeFor[Config]()}; len(types) > 0; types = types[1:] {
		for _, f := range document.Fields(types[0]) {
			if f.Doc == "" {
				t.Errorf("%s of %s has no doc tag", f.Name, types[0])
			}
			if f.Type.Kind() == reflect.Map {
				f.Type = f.Type.Elem()
			}
			types = append(types, f.Type)
		}
	}
}

func BenchmarkLoad5000Hosts(b *testing.B) {
	var text strings.Builder
	text.WriteString("hosts:\n")
	for i := range 5000 {
		fmt.Fprintf(&text, "  w%d: {address: 10.0.%d.%d, roles: [worker], zone: a, labels: {pool: web}, identity_file: id}\n", i, i/256, i%256)
	}
	path := write(b, text.String())
	for b.Loop() {
		mustLoad(b, path)
	}
}
