package sandbox

import (
	"encoding/base64"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/crypto/ssh/knownhosts"

	"orchd/cmd/internal/sandbox/debian"
)

const (
	configFile     = "orchd.yaml"
	kubeconfigFile = "kubeconfig"
	sshConfigFile  = "ssh_config"
	identityFile   = "id_ed25519"
	knownHostsFile = "known_hosts"
)

const sshConfigTemplate = `Host *
  User %s
  Port %d
  IdentityFile "%s"
  IdentitiesOnly yes
  UserKnownHostsFile "%s"
`

const kubeconfigTemplate = `apiVersion: v1
kind: Config
current-context: sandbox
contexts:
- name: sandbox
  context: {cluster: sandbox, user: admin}
clusters:
- name: sandbox
  cluster:
    server: https://%s
    certificate-authority-data: %s
users:
- name: admin
  user:
    client-certificate-data: %s
    client-key-data: %s
`

func (s *Sandbox) writeFiles() error {
	config, err := mergeConfig(s.generateConfig(), s.options.ConfigFile)
	if err != nil {
		return err
	}
	sshConfig := fmt.Sprintf(sshConfigTemplate, debian.User, s.ports.of(sshPort), filepath.Join(s.dir, identityFile), filepath.Join(s.dir, knownHostsFile))
	var knownHosts strings.Builder
	for _, h := range s.hosts {
		knownHosts.WriteString(knownhosts.Line([]string{h.endpoint(sshPort)}, h.key.PublicKey()) + "\n")
	}
	return errors.Join(
		s.write(configFile, config),
		s.write(sshConfigFile, sshConfig),
		s.write(identityFile, string(s.keys.loginPEM)),
		s.write(knownHostsFile, knownHosts.String()),
		s.writeKubeconfig(s.ports.at(loopback, balancerPort)))
}

func (s *Sandbox) write(name, content string) error {
	return os.WriteFile(filepath.Join(s.dir, name), []byte(content), 0o600)
}

func (s *Sandbox) writeKubeconfig(server string) error {
	s.filesMu.Lock()
	defer s.filesMu.Unlock()
	encode, k := base64.StdEncoding.EncodeToString, s.keys
	return s.write(kubeconfigFile, fmt.Sprintf(kubeconfigTemplate, server, encode(k.cluster.certPEM), encode(k.admin.certPEM), encode(k.admin.keyPEM)))
}

func (s *Sandbox) forgetHostKey(h *host) error {
	s.filesMu.Lock()
	defer s.filesMu.Unlock()
	known, err := os.ReadFile(filepath.Join(s.dir, knownHostsFile))
	if err != nil {
		return err
	}
	var kept strings.Builder
	for line := range strings.Lines(string(known)) {
		if !strings.HasPrefix(line, knownhosts.Normalize(h.endpoint(sshPort))+" ") {
			kept.WriteString(line)
		}
	}
	return s.write(knownHostsFile, kept.String())
}

// generateConfig lists only the hosts that orchd cannot find in the Node list.
func (s *Sandbox) generateConfig() string {
	kubernetes := "{kubeconfig: " + kubeconfigFile + "}"
	if s.options.HostsOnly {
		kubernetes = "false"
	}
	roles := map[role]string{controlPlane: "control-plane", worker: "worker", etcdHost: "etcd"}
	var hosts strings.Builder
	for _, h := range s.hosts {
		if !h.isNode() {
			fmt.Fprintf(&hosts, "  %s: {address: %s, roles: [%s]}\n", h.name, h.address, roles[h.role])
		}
	}
	config := fmt.Sprintf("kubernetes: %s\nssh: {config: %s}\nstate_dir: state\n", kubernetes, sshConfigFile)
	if hosts.Len() > 0 {
		config += "hosts:\n" + hosts.String()
	}
	return config
}
