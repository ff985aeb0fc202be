package sandbox

import (
	"cmp"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"net"
	"time"

	"golang.org/x/crypto/ssh"
)

// keys are what the whole sandbox shares.
type keys struct {
	login         ssh.PublicKey
	loginPEM      []byte
	cluster, etcd *certificate // the two authorities
	admin         *certificate
}

type certificate struct {
	parsed          *x509.Certificate
	key             *ecdsa.PrivateKey
	certPEM, keyPEM []byte
}

func (s *Sandbox) makeKeys() error {
	_, private, _ := ed25519.GenerateKey(nil) // It fails only with a reader of the caller's.
	block, err := ssh.MarshalPrivateKey(private, "orchd-sandbox")
	if err != nil {
		return err
	}
	k := &s.keys
	k.loginPEM = pem.EncodeToMemory(block)
	var failures [3]error
	k.login, failures[0] = ssh.NewPublicKey(private.Public())
	k.cluster, failures[1] = newAuthority("kubernetes")
	k.etcd, failures[2] = newAuthority("etcd-ca")
	if err := errors.Join(failures[:]...); err != nil {
		return err
	}
	k.admin, err = k.cluster.issue("kubernetes-admin")
	return err
}

func newHostKey() ssh.Signer {
	_, private, _ := ed25519.GenerateKey(nil)
	signer, _ := ssh.NewSignerFromKey(private) // It fails only for a type of key that SSH lacks.
	return signer
}

func newAuthority(name string) (*certificate, error) {
	return sign(&x509.Certificate{
		Subject: pkix.Name{CommonName: name}, IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign,
	}, nil)
}

// issue makes a certificate for clients and servers alike, valid for the given addresses and DNS names.
func (ca *certificate) issue(name string, hosts ...string) (*certificate, error) {
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: name}, KeyUsage: x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
	}
	for _, host := range hosts {
		if ip := net.ParseIP(host); ip != nil {
			template.IPAddresses = append(template.IPAddresses, ip)
		} else {
			template.DNSNames = append(template.DNSNames, host)
		}
	}
	return sign(template, ca)
}

// sign completes the template. Without an authority, the certificate signs itself.
func sign(template *x509.Certificate, ca *certificate) (*certificate, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	template.NotBefore, template.NotAfter = time.Now().AddDate(0, 0, -7), cmp.Or(template.NotAfter, time.Now().AddDate(1, 0, 0))
	if ca == nil {
		ca = &certificate{parsed: template, key: key}
	}
	der, err := x509.CreateCertificate(rand.Reader, template, ca.parsed, key.Public(), ca.key)
	if err != nil {
		return nil, err
	}
	parsed, parseErr := x509.ParseCertificate(der)
	keyDER, keyErr := x509.MarshalPKCS8PrivateKey(key)
	return &certificate{
		parsed: parsed, key: key,
		certPEM: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}),
		keyPEM:  pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyDER}),
	}, errors.Join(parseErr, keyErr)
}

func (ca *certificate) pool() *x509.CertPool {
	pool := x509.NewCertPool()
	pool.AddCert(ca.parsed)
	return pool
}
