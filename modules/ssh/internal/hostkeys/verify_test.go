package hostkeys

import (
	"bytes"
	"crypto/ed25519"
	"math/rand/v2"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"
)

func fixedKey(seed byte) (ssh.PublicKey, string) {
	key, _ := ssh.NewPublicKey(ed25519.NewKeyFromSeed(bytes.Repeat([]byte{seed}, ed25519.SeedSize)).Public())
	return key, strings.TrimSpace(string(ssh.MarshalAuthorizedKey(key)))
}

// FuzzAgainstXCrypto makes a file of its input, two bytes a line. It leaves out where x/crypto
// departs from OpenSSH: capitals, a last * that stands for nothing, and wildcards with another port than 22.
func FuzzAgainstXCrypto(f *testing.F) {
	random := rand.NewChaCha8([32]byte{})
	for i := range 200 {
		choices := make([]byte, 2+2*(i%6))
		_, _ = random.Read(choices)
		f.Add(choices)
	}
	key, shown := fixedKey(1)
	_, other := fixedKey(2)
	names := []string{
		"web", "db", "db,web", "w?b", "*", "*,!web", "!db,w*", "*.test", "web.test", "[web]:2222", "192.0.2.*", "!web", "w*b",
		knownhosts.HashHostname("web"), knownhosts.HashHostname("db"), "# web",
	}
	path := filepath.Join(f.TempDir(), "known_hosts")
	f.Fuzz(func(t *testing.T, choices []byte) {
		var text string
		for pair := range slices.Chunk(choices[:len(choices)&^1], 2) {
			name := names[int(pair[0])%len(names)]
			if pair[1]%16 == 0 && name[0] != '#' {
				name = "@revoked " + name
			}
			text += name + []string{" ", "\t "}[pair[1]>>4&1] + []string{shown, other}[pair[1]>>5&1] + []string{"\n", " a comment\n", "\r\n", "\n\n"}[pair[1]>>6]
		}
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		reference, err := knownhosts.New(path)
		if err != nil {
			t.Fatal(err)
		}
		for _, name := range []string{"web", "db", "web.test", "192.0.2.1"} {
			got, want := new(Store).Verify(Host{Names: []string{name}, Files: []string{path}}, key), reference(name+":22", &net.TCPAddr{}, key)
			if (got == nil) != (want == nil) {
				t.Errorf("%s: got %v, but x/crypto %v, in:\n%s", name, got, want, text)
			}
		}
	})
}

func FuzzVerify(f *testing.F) {
	key, shown := fixedKey(1)
	for _, names := range []string{"web", "@revoked *", "@cert-authority w*,!x", knownhosts.HashHostname("web"), "|1||", "|1|!|!"} {
		f.Add(names + " " + shown + "\n")
	}
	f.Fuzz(func(t *testing.T, text string) {
		host := Host{Names: []string{"web"}, Listed: text}
		if new(Store).Verify(host, key) != nil {
			return
		}
		if types, _, _ := new(Store).Expect(host); !slices.Contains(types, key.Type()) || !strings.Contains(text, strings.Fields(shown)[1]) {
			t.Errorf("a key that is not on record is trusted; the types are %v", types)
		}
		if host.Listed += "\n@revoked * " + shown; new(Store).Verify(host, key) == nil {
			t.Error("a revoked key is trusted")
		}
	})
}
