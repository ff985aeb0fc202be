package ssh

import (
	"errors"
	"fmt"
	"io"
	"os"
	"sync"

	"golang.org/x/crypto/ssh"
)

const passwordTries = 3

var errCannotSign = errors.New("cannot use the key")

// A keyring reads each key file once, and asks for each passphrase once.
type keyring struct {
	prompt func(question string) (string, error)
	files  memo[string, *keyFile]
}

type keyFile struct {
	// public is nil if neither the file nor its .pub reveals it.
	public ssh.PublicKey
	// fault is why the private key cannot be used. An agent may hold it all the same.
	fault error
	// unlock returns the private key. It may ask the operator.
	unlock func() (ssh.Signer, error)
}

func (k *keyring) load(path string) *keyFile {
	return k.files.get(path, func() *keyFile {
		var signer ssh.Signer
		pem, err := os.ReadFile(path)
		if err == nil {
			signer, err = ssh.ParsePrivateKey(pem)
		}
		if err == nil {
			return &keyFile{public: signer.PublicKey(), unlock: func() (ssh.Signer, error) { return signer, nil }}
		}
		file := &keyFile{public: readPublicKey(path+".pub", path), fault: err}
		if locked, ok := errors.AsType[*ssh.PassphraseMissingError](err); ok {
			if locked.PublicKey != nil {
				file.public = locked.PublicKey
			}
			file.fault = errors.New("it is encrypted, and there is no terminal to ask on; load it with ssh-add")
			if k.prompt != nil {
				file.fault, file.unlock = nil, sync.OnceValues(func() (ssh.Signer, error) { return k.decrypt(path, pem) })
			}
		}
		return file
	})
}

func (k *keyring) decrypt(path string, pem []byte) (signer ssh.Signer, err error) {
	for range passwordTries {
		var passphrase string
		if passphrase, err = k.prompt(fmt.Sprintf("Passphrase for %s: ", path)); err != nil {
			break
		}
		if signer, err = ssh.ParsePrivateKeyWithPassphrase(pem, []byte(passphrase)); err == nil {
			return signer, nil
		}
	}
	return nil, fmt.Errorf("%w %s: %w", errCannotSign, path, err)
}

// readPublicKey returns the key or certificate in the first file that has one, or nil.
func readPublicKey(paths ...string) ssh.PublicKey {
	for _, path := range paths {
		if text, err := os.ReadFile(path); err == nil {
			if key, _, _, _, err := ssh.ParseAuthorizedKey(text); err == nil {
				return key
			}
		}
	}
	return nil
}

// A lazySigner unlocks its key only when a server has said that it would accept it.
type lazySigner struct {
	public ssh.PublicKey
	unlock func() (ssh.Signer, error)
}

func (l lazySigner) PublicKey() ssh.PublicKey { return l.public }

func (l lazySigner) Sign(rand io.Reader, data []byte) (*ssh.Signature, error) {
	return l.SignWithAlgorithm(rand, data, "")
}

func (l lazySigner) SignWithAlgorithm(rand io.Reader, data []byte, algorithm string) (*ssh.Signature, error) {
	signer, err := l.unlock()
	if err != nil {
		return nil, err
	}
	if flexible, ok := signer.(ssh.AlgorithmSigner); ok {
		return flexible.SignWithAlgorithm(rand, data, algorithm)
	}
	return signer.Sign(rand, data)
}
