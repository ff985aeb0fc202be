package hostkeys

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/google/renameio/v2"
	"golang.org/x/crypto/ssh"
)

// ParseKeys reads a public key from each line, with or without a host's name before it.
func ParseKeys(text string) (keys []ssh.PublicKey, err error) {
	for i, line := range strings.Split(text, "\n") {
		if line = strings.TrimSpace(line); line == "" || line[0] == '#' {
			continue
		}
		key, _, _, _, err := ssh.ParseAuthorizedKey([]byte(line))
		if err != nil {
			return nil, fmt.Errorf("line %d is no public key", i+1)
		}
		if cert, ok := key.(*ssh.Certificate); ok {
			key = cert.Key
		}
		keys = append(keys, key)
	}
	return keys, nil
}

// Replace makes keys the only ones that host.RecordIn lists under the host's first name.
// Other names, wildcards, authorities and revocations stay.
func (s *Store) Replace(host Host, keys []ssh.PublicKey) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	path, name := host.RecordIn, host.Names[0]
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	if info, err := os.Stat(path); path == "" || err == nil && !info.Mode().IsRegular() {
		return errors.New("the SSH config has no UserKnownHostsFile to record them in")
	}
	old, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	var text strings.Builder
	for line := range strings.Lines(string(old)) {
		text.WriteString(without(name, strings.TrimSuffix(line, "\n")+"\n"))
	}
	for _, key := range keys {
		text.WriteString(formatLine(name, key, host.Hash) + "\n")
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	delete(s.files, host.RecordIn) // its size and time may be the same as before
	return renameio.WriteFile(path, []byte(text.String()), 0o600)
}

// without returns what is left of a line once it no longer gives the name a key.
func without(name, line string) string {
	fields := strings.Fields(line)
	e := parseEntry(fields)
	if e == nil || e.marker != "" || !e.matches(name) {
		return line
	}
	others := slices.DeleteFunc(strings.Split(fields[0], ","), func(listed string) bool { return strings.EqualFold(listed, name) })
	if e.hash != nil || len(others) == 0 {
		return ""
	}
	return strings.Replace(line, fields[0], strings.Join(others, ","), 1)
}
