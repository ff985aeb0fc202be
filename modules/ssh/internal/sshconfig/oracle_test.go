//go:build e2e

package sshconfig

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func needCurrentOpenSSH(t *testing.T) {
	t.Helper()
	var major, minor int
	if _, err := fmt.Sscanf(openSSHVersion(), "OpenSSH_%d.%d", &major, &minor); err != nil || major*100+minor < 1001 {
		t.Skipf("this needs OpenSSH 10.1 or later as `ssh`, not %q", openSSHVersion())
	}
}

// oracle returns what ssh makes of the config that loadText wrote last, or nil. It has no network, and only knownNames resolve.
func oracle(t *testing.T, host string) map[string]string {
	t.Helper()
	dir := os.Getenv("SSH_TEST_DIR")
	names := strings.Join(knownNames, " ") + " "
	if err := os.WriteFile(filepath.Join(dir, "hosts"), []byte("192.0.2.9 "+names+strings.ReplaceAll(names, ". ", " ")+"\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	cmd := exec.CommandContext(t.Context(), "unshare", "--mount", "--net", "sh", "-ec",
		`mount --bind hosts /etc/hosts; exec ssh -G -F config "$0" sh`, host)
	cmd.Dir = dir
	out, err := cmd.Output()
	if err != nil {
		return nil
	}
	values := map[string]string{}
	for line := range strings.Lines(string(out)) {
		keyword, value, _ := strings.Cut(strings.TrimSpace(line), " ")
		values[keyword] = value
	}
	return values
}

func TestOpenSSHAgreesOnTheFeatures(t *testing.T) {
	needCurrentOpenSSH(t)
	for text, want := range features {
		_, _ = loadText(t, text) // Only its files are wanted.
		got := "error"
		if values := oracle(t, "web"); values != nil {
			got = values["user"] + "@" + values["hostname"] + ":" + values["port"]
		}
		if got != strings.Replace(want, "local@", ThisMachine().User+"@", 1) {
			t.Errorf("%q: ssh says %s, not %s", text, got, want)
		}
	}
	if s, err := resolveText(t, "Include ${SSH_TEST_DIR}/%h.inc", Query{Name: "web"}); login(s, err) != "included@web:22" {
		t.Errorf("an Include that depends on the host: %+v, %v", s, err)
	}
}

func TestOpenSSHAgreesOnRandomConfigs(t *testing.T) {
	needCurrentOpenSSH(t)
	lines := []string{
		"Host web", "Host w?b db", "Host * !db", "Host *.test", "Host=\"db\"", "Match all", "Match final", "Match host *.test",
		"Match originalhost web user a", "Match !user b", "Match tagged blue", "Match final host db.*", "Match sessiontype exec !host web",
		"HostName %h.b.test", "HostName DB.x", "User a", "User = b # c", "User %n", "Port 2", "Port=3", "Tag blue", "HostKeyAlias Alias",
		"ProxyJump u@j:4,k", "ProxyJump none", "ProxyCommand none", "CanonicalizeHostname yes\nCanonicalDomains b.test",
		"UserKnownHostsFile /%h/%n/%p/%r/%k/%j /b", "UserKnownHostsFile /%C", "IdentitiesOnly yes", "IdentityAgent /%h",
	}
	random := rand.New(rand.NewPCG(1, 2))
	for range 150 {
		var text string
		for range 8 {
			text += lines[random.IntN(len(lines))] + "\n"
		}
		text += "Host *\nUserKnownHostsFile /default\nIdentityAgent /agent"
		host := []string{"web", "db"}[random.IntN(2)]
		config, err := loadText(t, text)
		if err != nil {
			t.Fatal(err)
		}
		config.local = ThisMachine()
		s, err := config.Resolve(t.Context(), Query{Name: host})
		v := oracle(t, host)
		if err != nil || v == nil {
			t.Fatalf("%s in %q: orchd: %v; ssh: %v", host, text, err, v != nil)
		}
		got := fmt.Sprintln(login(s, nil), s.HostKeyAlias, strings.Join(s.UserKnownHosts, " "), s.AgentSocket, s.IdentitiesOnly, s.ProxyJump != nil)
		want := fmt.Sprintln(v["user"]+"@"+v["hostname"]+":"+v["port"], v["hostkeyalias"], v["userknownhostsfile"], v["identityagent"],
			v["identitiesonly"] == "yes", v["proxyjump"] != "")
		if got != want {
			t.Errorf("%s in %q:\norchd: %sssh:   %s", host, text, got, want)
		}
	}
}
