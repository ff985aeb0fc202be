package kubeadm

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"path"
	"slices"

	"gopkg.in/yaml.v3"
	"k8s.io/client-go/util/cert"

	"orchd/modules/kubeadm/layout"
)

// A Setup is how kubeadm has set a cluster up.
type Setup struct {
	// Server is the host:port at which a new node finds the API, and CA is what it must trust there.
	Server string
	CA     []byte
	// Configuration is the text of the ClusterConfiguration.
	Configuration string

	config clusterConfiguration
}

type clusterConfiguration struct {
	APIVersion           string `yaml:"apiVersion"`
	KubernetesVersion    string `yaml:"kubernetesVersion"`
	ControlPlaneEndpoint string `yaml:"controlPlaneEndpoint"`
	CertificatesDir      string `yaml:"certificatesDir"`
	APIServer            struct {
		ExtraArgs flagNames `yaml:"extraArgs"`
	} `yaml:"apiServer"`
	Etcd struct {
		External *struct {
			CAFile   string `yaml:"caFile"`
			CertFile string `yaml:"certFile"`
			KeyFile  string `yaml:"keyFile"`
		}
	}
}

type flagNames []string

// UnmarshalYAML reads extraArgs, which is a map up to v1beta3 and a list since.
func (f *flagNames) UnmarshalYAML(node *yaml.Node) error {
	if node.Kind == yaml.MappingNode {
		for pair := range slices.Chunk(node.Content, 2) {
			*f = append(*f, pair[0].Value)
		}
		return nil
	}
	var list []struct{ Name string }
	err := node.Decode(&list)
	for _, flag := range list {
		*f = append(*f, flag.Name)
	}
	return err
}

// ParseSetup takes kubeadm's ClusterConfiguration, and the server and CA that the cluster publishes.
func ParseSetup(configuration, server string, ca []byte) (*Setup, error) {
	s := &Setup{Server: server, CA: ca, Configuration: configuration}
	if err := yaml.Unmarshal([]byte(configuration), &s.config); err != nil {
		return nil, fmt.Errorf("kubeadm's ClusterConfiguration: %w", err)
	}
	if s.config.APIVersion == "" || s.config.KubernetesVersion == "" {
		return nil, errors.New("kubeadm's ClusterConfiguration names no apiVersion or no kubernetesVersion")
	}
	return s, nil
}

// Version is the cluster's, such as v1.33.4.
func (s *Setup) Version() string { return s.config.KubernetesVersion }

// Stacked reports whether each control plane runs an etcd member.
func (s *Setup) Stacked() bool { return s.config.Etcd.External == nil }

// sharedFiles are those that every control plane must have the same of.
func (s *Setup) sharedFiles() []string {
	names := []string{"ca.crt", "ca.key", "sa.pub", "sa.key", "front-proxy-ca.crt", "front-proxy-ca.key"}
	if s.Stacked() {
		names = append(names, "etcd/ca.crt", "etcd/ca.key")
	}
	for i, name := range names {
		names[i] = path.Join(cmp.Or(s.config.CertificatesDir, layout.PKIDir), name)
	}
	if external := s.config.Etcd.External; external != nil {
		names = append(names, external.CAFile, external.CertFile, external.KeyFile)
	}
	return names
}

// keyHashes returns the pin of each certificate in a bundle, as kubeadm writes them.
func keyHashes(bundle []byte) ([]string, error) {
	certificates, err := cert.ParseCertsPEM(bytes.TrimSpace(bundle))
	hashes := make([]string, len(certificates))
	for i, c := range certificates {
		hashes[i] = fmt.Sprintf("sha256:%x", sha256.Sum256(c.RawSubjectPublicKeyInfo))
	}
	return hashes, err
}

// SameCA reports whether two PEM bundles share a key.
func SameCA(a, b []byte) bool {
	ours, _ := keyHashes(a) // one that cannot be read shares nothing
	theirs, _ := keyHashes(b)
	return slices.ContainsFunc(ours, func(hash string) bool { return slices.Contains(theirs, hash) })
}
