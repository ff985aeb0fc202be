// Package hostkeys verifies host keys against known_hosts files.
// Unlike x/crypto's knownhosts, it does not read through a whole file for each host.
package hostkeys

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha1" //nolint:gosec // The format of hashed names prescribes it.
	"encoding/base64"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/crypto/ssh"

	"orchd/modules/ssh/internal/pattern"
)

const (
	markerAuthority = "@cert-authority"
	markerRevoked   = "@revoked"
)

type entry struct {
	marker   string
	patterns []string
	// salt and hash stand in for the patterns of a hashed name.
	salt, hash []byte
	key        ssh.PublicKey
	path       string
	line       int
}

func (e *entry) matches(name string) bool {
	if e.hash != nil {
		return hmac.Equal(hashName(e.salt, name), e.hash)
	}
	return pattern.Match(e.patterns, name)
}

func hashName(salt []byte, name string) []byte {
	mac := hmac.New(sha1.New, salt)
	mac.Write([]byte(name))
	return mac.Sum(nil)
}

type file struct {
	path    string
	version version
	lines   int

	byName map[string][]*entry
	byKey  map[string][]*entry
	// general entries, those with wildcards or a marker, must be tried for every name.
	general []*entry
	// hashed entries cannot be indexed by name, so they are found by key wherever possible.
	hashed      []*entry
	hashedTypes map[string]bool
}

// A version tells whether a file has changed.
type version struct {
	size     int64
	modified time.Time
}

func versionOf(path string) version {
	info, err := os.Stat(path)
	if err != nil {
		return version{}
	}
	return version{info.Size(), info.ModTime()}
}

func readFile(path string) (*file, error) {
	version := versionOf(path)
	content, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	f := parseFile(path, string(content))
	f.version = version
	return f, nil
}

func parseFile(path, content string) *file {
	f := &file{path: path, byName: map[string][]*entry{}, byKey: map[string][]*entry{}, hashedTypes: map[string]bool{}}
	for line := range strings.Lines(content) {
		f.add(line)
	}
	return f
}

// add indexes a line. Like ssh, it passes over one that it cannot read.
func (f *file) add(line string) {
	f.lines++
	e := parseEntry(strings.Fields(line))
	if e == nil {
		return
	}
	e.path, e.line = f.path, f.lines
	f.byKey[blob(e.key)] = append(f.byKey[blob(e.key)], e)
	switch {
	case e.marker != "" || !pattern.Literal(e.patterns):
		f.general = append(f.general, e)
	case e.hash != nil:
		f.hashed = append(f.hashed, e)
		f.hashedTypes[e.key.Type()] = true
	default:
		for _, name := range e.patterns {
			f.byName[name] = append(f.byName[name], e)
		}
	}
}

func parseEntry(fields []string) *entry {
	e := &entry{}
	if len(fields) > 0 && (fields[0] == markerAuthority || fields[0] == markerRevoked) {
		e.marker, fields = fields[0], fields[1:]
	}
	if len(fields) < 3 || fields[0][0] == '#' {
		return nil
	}
	var err error
	if e.key, err = ssh.ParsePublicKey(decode(fields[2])); err != nil {
		return nil
	}
	if hashed, ok := strings.CutPrefix(fields[0], "|1|"); ok {
		salt, hash, _ := strings.Cut(hashed, "|")
		e.salt, e.hash = decode(salt), decode(hash)
	} else {
		e.patterns = strings.Split(strings.ToLower(fields[0]), ",")
	}
	return e
}

func decode(text string) []byte {
	data, err := base64.StdEncoding.DecodeString(text)
	if err != nil {
		return nil
	}
	return data
}

func blob(key ssh.PublicKey) string { return string(key.Marshal()) }

func formatLine(name string, key ssh.PublicKey, hashed bool) string {
	if hashed {
		salt := make([]byte, sha1.Size)
		_, _ = rand.Read(salt) // It never fails.
		encode := base64.StdEncoding.EncodeToString
		name = fmt.Sprintf("|1|%s|%s", encode(salt), encode(hashName(salt, name)))
	}
	return name + " " + strings.TrimSpace(string(ssh.MarshalAuthorizedKey(key)))
}

func (f *file) append(line string) error {
	if err := os.MkdirAll(filepath.Dir(f.path), 0o700); err != nil {
		return err
	}
	out, err := os.OpenFile(f.path, os.O_RDWR|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	text, last := line+"\n", []byte{0}
	if _, err := out.ReadAt(last, f.version.size-1); err == nil && last[0] != '\n' {
		text = "\n" + text
	}
	_, err = out.WriteString(text)
	if err = errors.Join(err, out.Close()); err != nil {
		return err
	}
	f.add(line)
	f.version = versionOf(f.path)
	return nil
}
