package ssh

import (
	"crypto/rsa"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/crypto/ssh"

	"orchd/modules/ssh/internal/sshconfig"
)

var errWeakHostKey = errors.New("its key is too weak")

// signatureAlgorithms are those that OpenSSH allows users and authorities unless it is told otherwise.
var signatureAlgorithms = slices.Concat(hostKeyAlgorithms, []string{ssh.KeyAlgoSKED25519, ssh.KeyAlgoSKECDSA256})

// rsaAlgorithms lists, for an RSA key and for its certificate, the names of the ways to sign, best first.
var rsaAlgorithms = map[string][]string{
	ssh.KeyAlgoRSA:     {ssh.KeyAlgoRSASHA512, ssh.KeyAlgoRSASHA256, ssh.KeyAlgoRSA},
	ssh.CertAlgoRSAv01: {ssh.CertAlgoRSASHA512v01, ssh.CertAlgoRSASHA256v01, ssh.CertAlgoRSAv01},
}

func caAlgorithms(s *sshconfig.Settings) []string {
	return sshconfig.Algorithms(s.CASignatureAlgorithms, signatureAlgorithms, []string{ssh.KeyAlgoRSA})
}

// checkSize applies RequiredRSASize to a key or a certificate.
func checkSize(key ssh.PublicKey, s *sshconfig.Settings) error {
	// An agent's keys are opaque until they are parsed afresh.
	key, err := ssh.ParsePublicKey(key.Marshal())
	if err != nil {
		return err
	}
	if cert, ok := key.(*ssh.Certificate); ok {
		key = cert.Key
	}
	if plain, ok := key.(ssh.CryptoPublicKey); ok {
		if public, ok := plain.CryptoPublicKey().(*rsa.PublicKey); ok && public.N.BitLen() < s.RequiredRSASize {
			return fmt.Errorf("it has %d bits, and RequiredRSASize is %d", public.N.BitLen(), s.RequiredRSASize)
		}
	}
	return nil
}

// restrict returns a signer that keeps to RequiredRSASize and PubkeyAcceptedAlgorithms, or says why it cannot.
func restrict(signer ssh.Signer, s *sshconfig.Settings) (ssh.Signer, error) {
	if err := checkSize(signer.PublicKey(), s); err != nil || s.PubkeyAcceptedAlgorithms == "" {
		return signer, err
	}
	accepted := sshconfig.Algorithms(s.PubkeyAcceptedAlgorithms,
		slices.Concat(signatureAlgorithms, hostCertAlgorithms, []string{ssh.CertAlgoSKED25519v01, ssh.CertAlgoSKECDSA256v01}),
		[]string{ssh.KeyAlgoRSA, ssh.CertAlgoRSAv01})
	keyType := signer.PublicKey().Type()
	var usable []string
	for i, name := range rsaAlgorithms[keyType] {
		if slices.Contains(accepted, name) {
			usable = append(usable, rsaAlgorithms[ssh.KeyAlgoRSA][i])
		}
	}
	if flexible, ok := signer.(ssh.AlgorithmSigner); ok && usable != nil {
		return ssh.NewSignerWithAlgorithms(flexible, usable)
	}
	if !slices.Contains(accepted, keyType) {
		return nil, fmt.Errorf("PubkeyAcceptedAlgorithms does not allow its type, %s", keyType)
	}
	return signer, nil
}
