package upgrade

import (
	"encoding/json"
	"fmt"
	"net/netip"

	"gopkg.in/yaml.v3"

	"orchd/modules/kubeadm/layout"
)

// A Config is kubeadm's ClusterConfiguration.
type Config struct {
	APIVersion        string `yaml:"apiVersion"`
	KubernetesVersion string `yaml:"kubernetesVersion"`
	CertificatesDir   string `yaml:"certificatesDir"`

	text string
}

// ParseConfig reads a ClusterConfiguration.
func ParseConfig(text string) (Config, error) {
	config := Config{text: text}
	if err := yaml.Unmarshal([]byte(text), &config); err != nil {
		return config, fmt.Errorf("kubeadm's ClusterConfiguration: %w", err)
	}
	return config, nil
}

// Text returns what was parsed.
func (c Config) Text() string { return c.text }

// forNode adds what kubeadm knows of one control plane when it upgrades it.
func (c Config) forNode(name string, apiServer manifest, patches string) (string, error) {
	endpoint, err := netip.ParseAddrPort(apiServer.Metadata.Annotations[layout.EndpointAnnotation])
	if err != nil {
		return "", fmt.Errorf("kube-apiserver.yaml lacks a valid annotation %s, which kubeadm needs: %w", layout.EndpointAnnotation, err)
	}
	var node struct {
		APIVersion string `json:"apiVersion"`
		Kind       string `json:"kind"`
		Endpoint   struct {
			Address netip.Addr `json:"advertiseAddress"`
			Port    uint16     `json:"bindPort"`
		} `json:"localAPIEndpoint"`
		Registration struct {
			Name   string `json:"name"`
			Socket string `json:"criSocket"`
		} `json:"nodeRegistration"`
		Patches struct {
			Directory string `json:"directory,omitempty"`
		} `json:"patches"`
	}
	node.APIVersion, node.Kind, node.Patches.Directory = c.APIVersion, "InitConfiguration", patches
	node.Endpoint.Address, node.Endpoint.Port = endpoint.Addr(), endpoint.Port()
	// No manifest names the socket, but without one kubeadm searches, and fails where it finds two.
	node.Registration.Name, node.Registration.Socket = name, "unix:///dev/null"
	text, err := json.Marshal(node)
	return c.text + "\n---\n" + string(text) + "\n", err
}
