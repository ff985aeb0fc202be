package hostkeys

import (
	"bytes"
	"crypto/ed25519"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/crypto/ssh"
)

func seededKey(t *testing.T, seed byte) (ssh.PublicKey, string) {
	key, err := ssh.NewPublicKey(ed25519.NewKeyFromSeed(bytes.Repeat([]byte{seed}, ed25519.SeedSize)).Public())
	if err != nil {
		t.Fatal(err)
	}
	return key, string(ssh.MarshalAuthorizedKey(key))
}

func TestReplaceTouchesOneNameOnly(t *testing.T) {
	old, oldText := seededKey(t, 1)
	fresh, freshText := seededKey(t, 2)
	revoked, revokedText := seededKey(t, 3)
	kept := "# a note\n@revoked * " + revokedText + "@cert-authority a " + oldText + "not an entry\n[a]:2222 " + oldText
	dir := t.TempDir()
	file, link := filepath.Join(dir, "file"), filepath.Join(dir, "link")
	if err := os.WriteFile(file, []byte(kept+"a "+oldText+formatLine("a", old, true)+"\nb,A,c "+strings.TrimSpace(oldText)), 0o600); err != nil {
		t.Fatal(err)
	}
	if err := os.Symlink(file, link); err != nil {
		t.Fatal(err)
	}
	var store Store
	host := Host{Names: []string{"a"}, Files: []string{link}, RecordIn: link}
	if store.Verify(host, old) != nil || store.Verify(host, fresh) == nil {
		t.Fatal("the old key is not the trusted one")
	}
	if err := store.Replace(host, []ssh.PublicKey{fresh, revoked}); err != nil {
		t.Fatal(err)
	}
	if store.Verify(host, old) == nil || store.Verify(host, fresh) != nil || store.Verify(host, revoked) == nil {
		t.Error("the new key is not the only trusted one")
	}
	if got, _ := os.ReadFile(file); string(got) != kept+"b,c "+oldText+"a "+freshText+"a "+revokedText {
		t.Errorf("the file is now\n%s", got)
	}
	for _, host.RecordIn = range []string{"", dir} {
		if store.Replace(host, []ssh.PublicKey{fresh}) == nil {
			t.Errorf("recorded a key in %q", host.RecordIn)
		}
	}
}

func TestParseKeys(t *testing.T) {
	_, key := seededKey(t, 1)
	for text, want := range map[string]int{
		"": 0, key: 1, strings.TrimSpace(key) + " root@a\r\n\n" + key: 2, "# a:22 SSH-2.0\n[a]:22 " + key: 1,
		key + "no such file": -1, "@revoked a " + key: -1,
	} {
		if keys, err := ParseKeys(text); (err != nil) != (want < 0) || len(keys) != max(want, 0) {
			t.Errorf("%q: got %d keys, %v", text, len(keys), err)
		}
	}
}
