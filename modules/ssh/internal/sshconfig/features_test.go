package sshconfig

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// knownNames are all that resolve in these tests.
var knownNames = []string{"web.b.test.", "db.x.b.test."}

// features maps a config to what it makes of the host web. ssh is held to the same values.
var features = map[string]string{
	"CanonicalizeHostname yes\nCanonicalDomains a.test b.test\nHost *.b.test\nUser canonical": "canonical@web.b.test:22",
	"CanonicalizeHostname yes\nCanonicalDomains a.test\nMatch canonical\nPort 2":              "local@web:2",
	"CanonicalizeHostname yes\nCanonicalDomains b.test\nProxyJump j":                          "local@web:22",
	"CanonicalizeHostname always\nCanonicalDomains b.test\nProxyJump j":                       "local@web.b.test:22",
	"CanonicalizeHostname yes\nCanonicalDomains b.test\nHostName db.x":                        "local@db.x.b.test:22",
	"CanonicalizeHostname yes\nCanonicalDomains b.test\nHostName db.x\nCanonicalizeMaxDots 0": "local@db.x:22",
	"CanonicalizeHostname yes\nCanonicalDomains a.test\nCanonicalizeFallbackLocal no":         "error",
	"CanonicalizeHostname yes\nHostName db.x.b.test.":                                         "local@db.x.b.test:22",
	"Match sessiontype shell\nPort 1\nMatch sessiontype exec\nPort 2":                         "local@web:2",
	"Match command rsync*\nPort 1\nMatch command *\nPort 2":                                   "local@web:2",
	"Match version OpenSSH_1.*\nPort 1\nMatch !version OpenSSH_2.*\nPort 2":                   "local@web:2",
	"Match localnetwork 203.0.113.0/24\nPort 1\nMatch !localnetwork 203.0.113.0/24\nPort 2":   "local@web:2",
	"Include ${SSH_TEST_DIR}/web.inc":                                                         "included@web:22",
	"Include ${SSH_TEST_UNSET}/web.inc":                                                       "local@web:22",
	"Host other\nInclude ${SSH_TEST_DIR}/%h.inc":                                              "local@web:22",
	"Port 5\nUser %n-%p-${SSH_TEST_USER}%%":                                                   "web-5-ops%@web:5",
	"Tag blue\nMatch tagged blue\nUser tagged":                                                "tagged@web:22",
	"RefuseConnection 'use the new name'":                                                     "error",
	"Match nonsense x\nPort 1":                                                                "error",
}

func loadText(t *testing.T, text string) (*Config, error) {
	t.Helper()
	dir := t.TempDir()
	t.Setenv("SSH_TEST_DIR", dir)
	t.Setenv("SSH_TEST_USER", "ops")
	for name, text := range map[string]string{"config": text + "\n", "web.inc": "User included\n"} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	config, err := Load(dir+"/config", Local{User: "local"})
	if err == nil {
		config.resolves = func(_ context.Context, name string) bool { return name == knownNames[0] || name == knownNames[1] }
	}
	return config, err
}

func resolveText(t *testing.T, text string, query Query) (*Settings, error) {
	t.Helper()
	config, err := loadText(t, text)
	if err != nil {
		return nil, err
	}
	return config.Resolve(t.Context(), query)
}

func login(s *Settings, err error) string {
	if err != nil {
		return "error"
	}
	return fmt.Sprintf("%s@%s:%d", s.User, s.HostName, s.Port)
}

func TestFeatures(t *testing.T) {
	for text, want := range features {
		if s, err := resolveText(t, text, Query{Name: "web"}); login(s, err) != want || err == nil && len(s.Warnings) > 0 {
			t.Errorf("%q: got %+v, %v; want %s", text, s, err, want)
		}
	}
}

func TestACanonicalNameWinsOverTheNodesAddress(t *testing.T) {
	const text = "CanonicalizeHostname yes\nCanonicalDomains b.test\nCanonicalizeFallbackLocal no"
	for name, want := range map[string]string{"web": "local@web.b.test:22", "other": "local@192.0.2.1:22"} {
		if got := login(resolveText(t, text, Query{Name: name, Address: "192.0.2.1"})); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestOpenSSHAnswersForWhatOrchdDoesNotKnow(t *testing.T) {
	const text = "Port 7\nIdentityFile '/a key'\nProxyCommand connect %h\nInclude /nowhere/%h"
	if _, err := exec.LookPath("ssh"); err == nil {
		s, err := resolveText(t, text, Query{Name: "web", Address: "192.0.2.1", User: "ops"})
		if login(s, err) != "ops@192.0.2.1:7" || fmt.Sprint(s.IdentityFiles, s.Warnings) != "[/a key] []" || s.ProxyCommand != "connect 192.0.2.1" {
			t.Errorf("got %+v, %v", s, err)
		}
	}
	t.Setenv("PATH", "")
	if _, err := resolveText(t, text, Query{Name: "web"}); err == nil || !strings.Contains(err.Error(), "config:4: an Include that depends on the host needs OpenSSH") {
		t.Errorf("without ssh: %v", err)
	}
}

func FuzzResolve(f *testing.F) {
	for text := range features {
		f.Add(text)
	}
	f.Add("Host w?b !x\nProxyJump me@[::1]:23,ssh://%h\nIdentityFile ~/%C\nKnownHostsCommand a \"%H\" %j\nConnectTimeout 1m\nCiphers ^aes*")
	f.Setenv("PATH", "")
	file := filepath.Join(f.TempDir(), "config")
	f.Fuzz(func(t *testing.T, text string) {
		// A made-up config must run no command, and read no other file.
		bare := strings.ToLower(strings.NewReplacer(`"`, "", `'`, "").Replace(text))
		if strings.Contains(bare, "exec") || strings.Contains(bare, "include") {
			return
		}
		if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		config, err := Load(file, Local{User: "local"})
		if err != nil {
			return
		}
		config.resolves = func(_ context.Context, name string) bool { return name == knownNames[0] }
		s, err := config.Resolve(t.Context(), Query{Name: "web", Address: "192.0.2.1"})
		if err != nil {
			return
		}
		if s.HostName == "" || s.User == "" || s.Port < 1 || s.Port > 65535 || s.ConnectTimeout < 0 {
			t.Errorf("got %+v", s)
		}
		Algorithms(s.Ciphers, []string{"aes128-ctr"}, nil)
		if s.KnownHostsCommand != nil {
			if argv, err := s.KnownHostsCommand(KeyQuery{}); err == nil && len(argv) == 0 {
				t.Error("the KnownHostsCommand is empty")
			}
		}
	})
}
