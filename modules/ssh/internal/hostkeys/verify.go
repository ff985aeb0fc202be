package hostkeys

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	"golang.org/x/crypto/ssh"
)

// A Store caches known_hosts files, and reads one again when it has changed.
// The zero value is ready, and is safe for concurrent use.
type Store struct {
	mu    sync.Mutex
	files map[string]*file
}

// A Host says where and under which names a host's key is looked up.
type Host struct {
	// Names are tried in order until one has a key. New keys are recorded under the first.
	Names []string
	// Principals are the names of which a host certificate must list one.
	Principals []string
	// CAAlgorithms are those with which an authority may have signed a host certificate.
	CAAlgorithms []string
	Files        []string
	// Listed holds more lines, from the KnownHostsCommand.
	Listed string
	// RecordIn is where the key of an unknown host goes, if AcceptNew allows it.
	RecordIn        string
	AcceptNew, Hash bool
}

// An Error says why a key is not trusted, and what to do about it.
type Error struct {
	message string
	// OtherTypes lists the types of the keys on record, if none is of the type that the host showed.
	OtherTypes []string
}

func (e *Error) Error() string { return e.message }

func refuse(format string, args ...any) *Error { return &Error{message: fmt.Sprintf(format, args...)} }

func (s *Store) load(paths []string) ([]*file, error) {
	if s.files == nil {
		s.files = map[string]*file{}
	}
	var files []*file
	for _, path := range paths {
		f := s.files[path]
		if f == nil || f.version != versionOf(path) {
			var err error
			if f, err = readFile(path); err != nil {
				return nil, refuse("%v", err)
			}
			s.files[path] = f
		}
		files = append(files, f)
	}
	return files, nil
}

func (s *Store) sources(host Host) ([]*file, error) {
	files, err := s.load(host.Files)
	if err == nil && host.Listed != "" {
		files = append(files, parseFile("KnownHostsCommand", host.Listed))
	}
	return files, err
}

// Expect returns the types of key that the host is likely to be known by, and whether
// an authority vouches for it.
func (s *Store) Expect(host Host) (types []string, certified bool, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	files, err := s.sources(host)
	for _, name := range host.Names {
		var keys []*entry
		for _, f := range files {
			keys = slices.Concat(keys, f.byName[name], matching(f.general, "", name))
			certified = certified || len(matching(f.general, markerAuthority, name)) > 0
		}
		if len(types) == 0 {
			types = typesOf(keys)
		}
	}
	if len(types) == 0 {
		for _, f := range files {
			for keyType := range f.hashedTypes {
				types = append(types, keyType)
			}
		}
	}
	return types, certified, err
}

// Verify returns nil if the key is the host's, and else an *Error.
func (s *Store) Verify(host Host, key ssh.PublicKey) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	files, err := s.sources(host)
	if err != nil {
		return err
	}
	cert, _ := key.(*ssh.Certificate)
	if cert != nil {
		key = cert.Key
	}
	if err := checkRevoked(files, key, cert); err != nil {
		return err
	}
	var certFault error
	if cert != nil && vouchedFor(files, host, cert) {
		if certFault = checkCertificate(host, cert); certFault == nil {
			return nil
		}
	}
	for _, name := range host.Names {
		if len(matching(withKey(files, key), "", name)) > 0 {
			return nil
		}
		if known := keysOf(files, name); len(known) > 0 {
			return changed(name, key, known)
		}
	}
	if certFault != nil {
		return refuse("the certificate of %s is not valid: %v", host.Names[0], certFault)
	}
	return s.meetUnknown(host, key)
}

func checkRevoked(files []*file, key ssh.PublicKey, cert *ssh.Certificate) error {
	entries := withKey(files, key)
	if cert != nil {
		entries = slices.Concat(entries, withKey(files, cert), withKey(files, cert.SignatureKey))
	}
	for _, e := range entries {
		if e.marker == markerRevoked {
			return refuse("the key %s is revoked at %s:%d", describe(e.key), e.path, e.line)
		}
	}
	return nil
}

func vouchedFor(files []*file, host Host, cert *ssh.Certificate) bool {
	return slices.ContainsFunc(host.Names, func(name string) bool {
		return len(matching(withKey(files, cert.SignatureKey), markerAuthority, name)) > 0
	})
}

func checkCertificate(host Host, cert *ssh.Certificate) (err error) {
	if cert.CertType != ssh.HostCert {
		return refuse("it is not a host certificate")
	}
	if !slices.Contains(host.CAAlgorithms, cert.Signature.Format) {
		return refuse("it is signed with %s, which CASignatureAlgorithms does not allow", cert.Signature.Format)
	}
	for _, principal := range host.Principals {
		if err = new(ssh.CertChecker).CheckCert(principal, cert); err == nil {
			break
		}
	}
	return err
}

func changed(name string, key ssh.PublicKey, known []*entry) error {
	index := slices.IndexFunc(known, func(e *entry) bool { return e.key.Type() == key.Type() })
	e := known[max(index, 0)]
	err := refuse("the key of %s has changed: it shows %s, but %s:%d has %s. "+
		"If the host was reinstalled, run `ssh-keygen -f '%s' -R '%s'` and trust the new key",
		name, describe(key), e.path, e.line, describe(e.key), e.path, name)
	if index < 0 {
		err.OtherTypes = typesOf(known)
	}
	return err
}

func (s *Store) meetUnknown(host Host, key ssh.PublicKey) error {
	name := host.Names[0]
	if host.AcceptNew && host.RecordIn != "" {
		files, err := s.load([]string{host.RecordIn})
		if err != nil {
			return err
		}
		if err := files[0].append(formatLine(name, key, host.Hash)); err != nil {
			return refuse("cannot record the new key of %s: %v", name, err)
		}
		return nil
	}
	file := host.RecordIn
	if file == "" || file == "/dev/null" {
		file = "a file that UserKnownHostsFile names"
	}
	return refuse("%s is unknown; its key is %s. If `ssh-keygen -lf` on the host's own key agrees, add the line `%s` to %s",
		name, describe(key), formatLine(name, key, false), file)
}

func withKey(files []*file, key ssh.PublicKey) (entries []*entry) {
	for _, f := range files {
		entries = append(entries, f.byKey[blob(key)]...)
	}
	return entries
}

// keysOf is slow where names are hashed, so it is kept for keys that were not recognised.
func keysOf(files []*file, name string) (entries []*entry) {
	for _, f := range files {
		entries = slices.Concat(entries, f.byName[name], matching(f.general, "", name), matching(f.hashed, "", name))
	}
	return entries
}

func matching(entries []*entry, marker, name string) (found []*entry) {
	for _, e := range entries {
		if e.marker == marker && e.matches(name) {
			found = append(found, e)
		}
	}
	return found
}

func typesOf(entries []*entry) (types []string) {
	for _, e := range entries {
		types = append(types, e.key.Type())
	}
	return types
}

func describe(key ssh.PublicKey) string {
	return strings.TrimPrefix(key.Type(), "ssh-") + " " + ssh.FingerprintSHA256(key)
}
