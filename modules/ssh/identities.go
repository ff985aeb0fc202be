package ssh

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"slices"
	"strings"
	"time"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"
)

// identities are the keys that one login offers.
type identities struct {
	*dialer
	// whileAsking suspends the login's deadline until its result is called.
	whileAsking func() (resume func())

	// asked says that the server has asked for a login; declined, that a key which it wanted would not sign.
	asked, gathered, declined bool
	// signers holds the keys that are still to be offered.
	signers []ssh.Signer
	// offered and faults explain a failed login.
	offered, faults []string
}

// gather puts the keys that were named for this host first, since a server allows few tries
// and an agent may hold many keys.
func (i *identities) gather(ctx context.Context) {
	i.gathered = true
	named, defaults := i.settings.IdentityFiles, i.settings.DefaultIdentityFiles
	if own := i.login.IdentityFile; own != "" && i.depth > 0 {
		named = slices.Concat(named, []string{own})
	} else if own != "" {
		named, defaults = slices.Concat([]string{own}, named), nil
	}
	held := i.askAgent(ctx)
	for _, path := range named {
		i.addFile(path, held, true)
	}
	for _, path := range defaults {
		if signerFor(i.pool.keyring.load(path).public, held) != nil {
			i.addFile(path, held, false)
		}
	}
	for _, signer := range held {
		i.addCertificates(signer, i.settings.CertificateFiles)
		if !i.settings.IdentitiesOnly {
			i.add(signer, "the agent's keys")
		}
	}
	for _, path := range defaults {
		i.addFile(path, held, false)
	}
}

// askAgent returns the agent's keys, which can sign until ctx ends.
func (i *identities) askAgent(ctx context.Context) (held []ssh.Signer) {
	if i.settings.AgentSocket == "" {
		return nil
	}
	conn, err := new(net.Dialer).DialContext(ctx, "unix", i.settings.AgentSocket)
	if err == nil {
		context.AfterFunc(ctx, func() { _ = conn.Close() })
		_ = conn.SetDeadline(time.Now().Add(loginTimeout)) // It fails only on a closed connection.
		held, err = agent.NewClient(conn).Signers()
	}
	if err != nil {
		i.faults = append(i.faults, fmt.Sprintf("the agent: %v", err))
	}
	return held
}

func (i *identities) addFile(path string, held []ssh.Signer, named bool) {
	file := i.pool.keyring.load(path)
	signer := signerFor(file.public, held)
	if signer == nil {
		var err error
		if signer, err = i.fileSigner(file); err != nil {
			if named || !errors.Is(err, fs.ErrNotExist) {
				i.faults = append(i.faults, fmt.Sprintf("%s: %v", path, err))
			}
			return
		}
	}
	i.addCertificates(signer, slices.Concat(i.settings.CertificateFiles, []string{path + "-cert.pub"}))
	for _, other := range held {
		if cert := certificateOf(other); cert != nil && sameKey(cert.Key, signer.PublicKey()) {
			i.add(other, "the agent's keys")
		}
	}
	i.add(signer, path)
}

func (i *identities) fileSigner(file *keyFile) (ssh.Signer, error) {
	if file.fault != nil {
		return nil, file.fault
	}
	unlock := func() (ssh.Signer, error) {
		defer i.whileAsking()()
		return file.unlock()
	}
	if file.public == nil {
		return unlock()
	}
	return lazySigner{file.public, unlock}, nil
}

// addCertificates reads the files each time, since certificates are often renewed during a run.
func (i *identities) addCertificates(signer ssh.Signer, paths []string) {
	for _, path := range paths {
		if cert, ok := readPublicKey(path).(*ssh.Certificate); ok {
			if certified, err := ssh.NewCertSigner(cert, signer); err == nil {
				i.add(certified, path)
			}
		}
	}
}

func (i *identities) add(signer ssh.Signer, source string) {
	if signerFor(signer.PublicKey(), i.signers) != nil {
		return
	}
	signer, err := restrict(signer, i.settings)
	if err != nil {
		if fault := fmt.Sprintf("%s: %v", source, err); !slices.Contains(i.faults, fault) {
			i.faults = append(i.faults, fault)
		}
		return
	}
	i.signers = append(i.signers, signer)
	if !slices.Contains(i.offered, source) {
		i.offered = append(i.offered, source)
	}
}

// report says why the server may have refused.
func (i *identities) report() string {
	summary := "the server accepted none of: " + strings.Join(i.offered, ", ")
	switch {
	case !i.gathered:
		return "the server does not take public keys, and orchd logs in with nothing else"
	case len(i.offered) == 0:
		summary = "there is no key to offer (name one with IdentityFile, or load one with ssh-add)"
	}
	return strings.Join(append([]string{summary}, i.faults...), "; ")
}

// certificateOf parses the key afresh, since an agent's keys are opaque.
func certificateOf(signer ssh.Signer) *ssh.Certificate {
	key, _ := ssh.ParsePublicKey(signer.PublicKey().Marshal())
	cert, _ := key.(*ssh.Certificate)
	return cert
}

func signerFor(key ssh.PublicKey, signers []ssh.Signer) ssh.Signer {
	for _, signer := range signers {
		if key != nil && sameKey(key, signer.PublicKey()) {
			return signer
		}
	}
	return nil
}

func sameKey(a, b ssh.PublicKey) bool { return bytes.Equal(a.Marshal(), b.Marshal()) }
