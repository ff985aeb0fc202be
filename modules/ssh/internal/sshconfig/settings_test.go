package sshconfig

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

const sample = `
Include DIR/*.inc
Host web? !web3
  HostName=%h.Example.test # a comment
  Port = 2200
Host "db"
  HostName 2001:db8::1
  ProxyJump me@[::1]:23,edge
  ProxyCommand never
Match host *.example.test !user first
  User matched
Match originalhost web3 exec "test %h = web3"
  User executed
Host 192.0.2.*
  Port 7
Match final host 2001:db8::1
  User final
Host *
  ProxyCommand connect %h %p %n
  PKCS11Provider x
  SendEnv LANG
`

func loadSample(t *testing.T) (*Config, string) {
	t.Helper()
	dir := t.TempDir()
	for name, text := range map[string]string{"config": strings.ReplaceAll(sample, "DIR", dir), "a.inc": "Host web2\r\nUser first\r\n"} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	config, err := Load(dir+"/config", Local{User: "local"})
	if err != nil {
		t.Fatal(err)
	}
	return config, dir + "/config"
}

func TestResolve(t *testing.T) {
	config, _ := loadSample(t)
	for query, want := range map[Query]string{
		{Name: "web1", Address: "192.0.2.1"}:               "matched web1.example.test 2200 connect web1.example.test 2200 web1",
		{Name: "web2", Address: "192.0.2.1", Pinned: true}: "first 192.0.2.1 2200 connect 192.0.2.1 2200 web2",
		{Name: "other", Address: "192.0.2.1"}:              "local 192.0.2.1 7 connect 192.0.2.1 7 other",
		{Name: "web3", Port: 9}:                            "executed web3 9 connect web3 9 web3",
		{Name: "db"}:                                       "final 2001:db8::1 22  via me@::1:23 via @edge:0",
	} {
		s, err := config.Resolve(t.Context(), query)
		if err != nil {
			t.Fatal(err)
		}
		got := fmt.Sprintf("%s %s %d %s", s.User, s.HostName, s.Port, s.ProxyCommand)
		for _, jump := range s.ProxyJump {
			got += fmt.Sprintf(" via %s@%s:%d", jump.User, jump.Name, jump.Port)
		}
		if got != want || len(s.Warnings) != 1 || !strings.Contains(s.Warnings[0], "config:20: PKCS11Provider") {
			t.Errorf("%+v: got %q with %q, want %q", query, got, s.Warnings, want)
		}
	}
	if _, err := config.Resolve(t.Context(), Query{Name: "a;b"}); err == nil || !strings.Contains(err.Error(), "not safe") {
		t.Errorf("a name with shell syntax gave %v", err)
	}
}

func TestRevokedHostKeysIsNeverPassedOver(t *testing.T) {
	file := filepath.Join(t.TempDir(), "config")
	if err := os.WriteFile(file, []byte("Host db\nRevokedHostKeys revoked\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	config, err := Load(file, Local{})
	if err == nil {
		_, err = config.Resolve(t.Context(), Query{Name: "db"})
	}
	if err == nil || !strings.Contains(err.Error(), "config:2: RevokedHostKeys is not supported") {
		t.Errorf("got %v", err)
	}
}

func TestAgreesWithOpenSSH(t *testing.T) {
	if _, err := exec.LookPath("ssh"); err != nil {
		t.Skip("ssh is not installed")
	}
	config, file := loadSample(t)
	for _, name := range []string{"web1", "web2", "web3", "db"} {
		reference, err := exec.CommandContext(t.Context(), "ssh", "-G", "-F", file, name).Output()
		s, resolveErr := config.Resolve(t.Context(), Query{Name: name})
		if err != nil || resolveErr != nil {
			t.Fatal(err, resolveErr)
		}
		if want := fmt.Sprintf("user %s\nhostname %s\nport %d\n", s.User, s.HostName, s.Port); !strings.Contains(string(reference), want) {
			t.Errorf("%s: got %q, but ssh says %.100q", name, want, reference)
		}
	}
}
