package ssh

import (
	"context"
	"fmt"
	"io"
	"slices"

	"golang.org/x/crypto/ssh"
)

// next returns the next key to offer, or nil. The library gets them one by one, since it gives up
// a whole list at the first key that does not sign.
func (i *identities) next(ctx context.Context, server *ssh.ClientAuthContext) ssh.AuthMethod {
	i.asked = true
	if !slices.Contains(server.AllowedMethods, "publickey") {
		if len(server.PartialSuccessMethods) > 0 {
			i.faults = append(i.faults, fmt.Sprintf("it took a key but also wants one of %v, and orchd logs in with keys alone", server.AllowedMethods))
		}
		return nil
	}
	if !i.gathered {
		i.gather(ctx)
	}
	if len(i.signers) == 0 {
		return nil
	}
	signer := i.signers[0]
	i.signers = i.signers[1:]
	return ssh.PublicKeys(i.watch(signer))
}

// watch has a signer's failure noted for the report.
func (i *identities) watch(signer ssh.Signer) ssh.Signer {
	flexible, ok := signer.(ssh.AlgorithmSigner)
	if !ok {
		return signer
	}
	watched := watchedSigner{flexible, i}
	if restricted, ok := signer.(ssh.MultiAlgorithmSigner); ok {
		return restrictedSigner{watched, restricted.Algorithms()}
	}
	return watched
}

type watchedSigner struct {
	ssh.AlgorithmSigner
	login *identities
}

func (w watchedSigner) SignWithAlgorithm(rand io.Reader, data []byte, algorithm string) (*ssh.Signature, error) {
	signature, err := w.AlgorithmSigner.SignWithAlgorithm(rand, data, algorithm)
	if err != nil {
		w.login.declined = true
		w.login.faults = append(w.login.faults, fmt.Sprintf("the key %s did not sign: %v", ssh.FingerprintSHA256(w.PublicKey()), err))
	}
	return signature, err
}

type restrictedSigner struct {
	watchedSigner
	algorithms []string
}

func (r restrictedSigner) Algorithms() []string { return r.algorithms }
