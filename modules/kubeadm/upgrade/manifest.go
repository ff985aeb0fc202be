package upgrade

import (
	"context"
	_ "embed" // For the shell text.
	"encoding/base64"
	"fmt"
	"strings"

	"gopkg.in/yaml.v3"

	"orchd/modules/host"
	"orchd/modules/kubeadm/layout"
	"orchd/modules/ssh"
)

//go:embed manifests.sh
var manifestsScript string

const (
	apiServer = layout.APIServer
	// manifestsLimit is ample for four manifests in base64.
	manifestsLimit = 1 << 20
)

// A manifest is the parts of a static pod that operators edit.
type manifest struct {
	text     []byte
	Metadata struct{ Annotations map[string]string }
	Spec     struct {
		Containers     []container
		InitContainers []container `yaml:"initContainers"`
		HostAliases    []struct {
			IP        string
			Hostnames []string
		} `yaml:"hostAliases"`
		Volumes []struct {
			Name     string
			HostPath struct{ Path string } `yaml:"hostPath"`
		}
	}
}

type container struct {
	Name          string
	Command, Args []string
	Env           []struct{ Name, Value string }
	Resources     struct{ Requests, Limits map[string]string }
	VolumeMounts  []struct {
		Name      string
		MountPath string `yaml:"mountPath"`
	} `yaml:"volumeMounts"`
}

func parseManifest(text []byte) (manifest, error) {
	m := manifest{text: text}
	err := yaml.Unmarshal(text, &m)
	return m, err
}

// proxyEnv returns the proxy settings. kubeadm copies them into the manifests from its own
// environment, so it must be given them again.
func (m manifest) proxyEnv() map[string]string {
	env := map[string]string{}
	for _, c := range m.Spec.Containers {
		for _, variable := range c.Env {
			if c.Name == apiServer && strings.HasSuffix(strings.ToLower(variable.Name), "_proxy") {
				env[variable.Name] = variable.Value
			}
		}
	}
	return env
}

func presentManifests(ctx context.Context, r host.Runner) (map[string]manifest, error) {
	return readManifests(ctx, r, ssh.Command{Script: manifestsScript + "present"})
}

func readManifests(ctx context.Context, r host.Runner, cmd ssh.Command) (map[string]manifest, error) {
	cmd.OutputLimit = manifestsLimit
	result, err := r.Run(ctx, cmd)
	if err != nil {
		return nil, err
	}
	if result.Status != 0 {
		return nil, &host.ExitError{Result: result}
	}
	manifests := map[string]manifest{}
	for line := range strings.Lines(result.Stdout) {
		name, encoded, _ := strings.Cut(line, " ")
		var m manifest
		text, err := base64.StdEncoding.DecodeString(encoded)
		if err == nil {
			m, err = parseManifest(text)
		}
		if err != nil {
			return nil, fmt.Errorf("%s.yaml: %w", name, err)
		}
		manifests[name] = m
	}
	return manifests, nil
}
