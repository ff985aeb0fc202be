package kube

import (
	"cmp"
	"crypto/sha256"
	"crypto/x509"
	"encoding/hex"
	"os"

	"k8s.io/client-go/util/cert"
)

// ClientCertificate is the kubeconfig's, or nil if it logs in by other means.
func (c *Client) ClientCertificate() *x509.Certificate {
	bundle := c.config.CertData
	if len(bundle) == 0 {
		bundle, _ = os.ReadFile(c.config.CertFile) // Connect has already read it, if there is one
	}
	certificates, err := cert.ParseCertsPEM(bundle)
	if err != nil {
		return nil
	}
	return certificates[0]
}

// ClusterID tells clusters apart without contacting them. It is taken from the CA's key, so it is the
// same whichever server or user a kubeconfig names; without a CA it is the server's URL.
func (c *Client) ClusterID() string {
	bundle := c.config.CAData
	if len(bundle) == 0 {
		bundle, _ = os.ReadFile(c.config.CAFile) // Connect has already read it, if there is one
	}
	return cmp.Or(ClusterIDOf(bundle), c.config.Host)
}

// ClusterIDOf is the ClusterID of the cluster with that CA. It is empty if the bundle holds no certificate.
func ClusterIDOf(bundle []byte) string {
	certificates, err := cert.ParseCertsPEM(bundle)
	if err != nil {
		return ""
	}
	sum := sha256.Sum256(certificates[0].RawSubjectPublicKeyInfo)
	return hex.EncodeToString(sum[:8])
}
