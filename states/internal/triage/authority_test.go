package triage

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"slices"
	"testing"
	"time"

	"k8s.io/client-go/util/cert"
)

var testCA = newTestCA()

func newTestCA() Authority {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		panic(err)
	}
	certificate, err := cert.NewSelfSignedCACert(cert.Config{CommonName: "kubernetes"}, key)
	if err != nil {
		panic(err)
	}
	return Authority{certificate, key}
}

func TestARenewedCertificateFitsTheOldKeyAndKeepsItsNames(t *testing.T) {
	first, key, err := testCA.NewClient(pkix.Name{CommonName: "admin", Organization: []string{"kubeadm:cluster-admins"}})
	pair, pairErr := tls.X509KeyPair(first, key)
	if err != nil || pairErr != nil {
		t.Fatal(err, pairErr)
	}
	old := pair.Leaf
	old.DNSNames, old.NotAfter = []string{"api.example.test"}, time.Now().Add(-time.Hour)
	second, err := testCA.Renew(old)
	if pair, pairErr = tls.X509KeyPair(second, key); err != nil || pairErr != nil {
		t.Fatal(err, pairErr)
	}
	roots := x509.NewCertPool()
	roots.AddCert(testCA.certificate)
	_, err = pair.Leaf.Verify(x509.VerifyOptions{
		Roots: roots, DNSName: "api.example.test", CurrentTime: time.Now().AddDate(0, 11, 0), KeyUsages: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth},
	})
	if err != nil || !slices.Equal(pair.Leaf.Subject.Organization, old.Subject.Organization) || newTestCA().Issued(pair.Leaf) || !testCA.Issued(pair.Leaf) {
		t.Errorf("got %v for %s", err, pair.Leaf.Subject)
	}
}
