package triage

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"time"

	"k8s.io/client-go/util/keyutil"
)

// An Authority is a CA with its key. It signs here, since kubeadm would need a configuration that is in the dead cluster.
type Authority struct {
	certificate *x509.Certificate
	key         crypto.PrivateKey
}

// NewAuthority takes PEM.
func NewAuthority(certificate, key []byte) (Authority, error) {
	if key == nil {
		return Authority{}, errors.New("its key is not on the host")
	}
	pair, err := tls.X509KeyPair(certificate, key)
	return Authority{pair.Leaf, pair.PrivateKey}, err
}

// Issued reports whether the certificate is one of its own.
func (a Authority) Issued(c *x509.Certificate) bool {
	return a.certificate != nil && c.CheckSignatureFrom(a.certificate) == nil
}

// Renew returns the PEM of a certificate like one that it has Issued, for the same key, that lasts a year as kubeadm's do.
func (a Authority) Renew(old *x509.Certificate) ([]byte, error) {
	const backdating, year = 5 * time.Minute, 365 * 24 * time.Hour
	if time.Now().After(a.certificate.NotAfter) {
		return nil, fmt.Errorf("the CA %s has expired", a.certificate.Subject.CommonName)
	}
	der, err := x509.CreateCertificate(rand.Reader, &x509.Certificate{
		Subject: old.Subject, DNSNames: old.DNSNames, IPAddresses: old.IPAddresses, KeyUsage: old.KeyUsage, ExtKeyUsage: old.ExtKeyUsage,
		BasicConstraintsValid: true, NotBefore: time.Now().Add(-backdating), NotAfter: time.Now().Add(year),
	}, a.certificate, old.PublicKey, a.key)
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}), err
}

// NewClient returns the PEM of a client's certificate, and of its new key.
func (a Authority) NewClient(subject pkix.Name) (certificate, key []byte, err error) {
	private, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, nil, err
	}
	if key, err = keyutil.MarshalPrivateKeyToPEM(private); err != nil {
		return nil, nil, err
	}
	certificate, err = a.Renew(&x509.Certificate{
		Subject: subject, PublicKey: private.Public(), KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth},
	})
	return certificate, key, err
}
