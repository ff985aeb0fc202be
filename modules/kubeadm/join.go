package kubeadm

import (
	"context"
	_ "embed" // For the scripts.
	"errors"
	"fmt"
	"strconv"
	"strings"

	"gopkg.in/yaml.v3"

	"orchd/modules/host"
	"orchd/modules/ssh"
)

var (
	//go:embed sh/join_begin.sh
	joinBeginScript string
	//go:embed sh/join.sh
	joinScript string
	//go:embed sh/join_await.sh
	joinAwaitScript string
	//go:embed sh/join_undo.sh
	joinUndoScript string
)

// A Taint is one that a node registers with.
type Taint struct {
	Key    string `yaml:"key"`
	Value  string `yaml:"value,omitempty"`
	Effect string `yaml:"effect"`
}

// A Join is one attempt to make a node of a spare.
type Join struct {
	Setup *Setup
	Spare Peer
	// Model is the control plane that the spare is to be like, or nil for a worker.
	Model *Peer
	// Taints nil means kubeadm's default.
	Taints          *[]Taint
	IgnorePreflight []string
	// Patches is a folder on the spare, or empty.
	Patches string
	// Socket is the runtime's, and NodeIP the kubelet's --node-ip. Either may be empty.
	Socket, NodeIP string
	// Virtual are addresses that the spare must not take for its own.
	Virtual []string
	Token   string
	// Receipt names the attempt, which outlives the connection.
	Receipt string
}

type joinConfiguration struct {
	APIVersion string `yaml:"apiVersion"`
	Kind       string `yaml:"kind"`
	Discovery  struct {
		BootstrapToken struct {
			Endpoint string   `yaml:"apiServerEndpoint"`
			Token    string   `yaml:"token"`
			Hashes   []string `yaml:"caCertHashes"`
		} `yaml:"bootstrapToken"`
	} `yaml:"discovery"`
	Node struct {
		Name   string    `yaml:"name"`
		Taints *[]Taint  `yaml:"taints,omitempty"`
		Ignore []string  `yaml:"ignorePreflightErrors,omitempty"`
		Socket string    `yaml:"criSocket,omitempty"`
		Flags  yaml.Node `yaml:"kubeletExtraArgs,omitempty"`
	} `yaml:"nodeRegistration"`
	ControlPlane *joinControlPlane `yaml:"controlPlane,omitempty"`
	Patches      struct {
		Directory string `yaml:"directory"`
	} `yaml:"patches,omitempty"`
}

type joinControlPlane struct {
	Local struct {
		Address string `yaml:"advertiseAddress,omitempty"`
		Port    int    `yaml:"bindPort,omitempty"`
	} `yaml:"localAPIEndpoint"`
}

// CheckControlPlaneJoin says why the cluster can have no further control plane.
func (s *Setup) CheckControlPlaneJoin() error {
	if s.config.ControlPlaneEndpoint == "" {
		return errors.New("kubeadm adds no control plane to a cluster without a controlPlaneEndpoint; see ConfigMap kube-system/kubeadm-config")
	}
	return nil
}

// Run joins the spare, and returns kubeadm's output. After a failure, UndoJoin must come before the next attempt.
func (j Join) Run(ctx context.Context) (string, error) {
	config, err := j.configuration()
	if err != nil {
		return "", err
	}
	env := map[string]string{"ORCHD_SOCKET": j.Socket, "ORCHD_SHARED": ""}
	if j.Model != nil {
		env["ORCHD_SHARED"] = strings.Join(j.Setup.sharedFiles(), "\n")
	}
	if _, err := host.Execute(ctx, j.Spare, ssh.Command{Script: marks + joinBeginScript, Env: env}); err != nil {
		return "", fmt.Errorf("saving /etc/kubernetes: %w", err)
	}
	if j.Model != nil {
		if err := j.copySharedFiles(ctx); err != nil {
			return "", err
		}
	}
	id, _, _ := strings.Cut(j.Token, ".")
	output, err := host.Execute(ctx, tokenHider{j.Spare, id}, ssh.Command{Script: preamble + withConfig + joinScript, Env: env, Stdin: string(config), Receipt: j.Receipt})
	if err != nil {
		return output, fmt.Errorf("kubeadm join: %w", err)
	}
	return output, nil
}

// AwaitJoin waits until no attempt, nor the undoing of one, runs on the host.
func AwaitJoin(ctx context.Context, spare host.Runner) error {
	if _, err := host.Execute(ctx, spare, ssh.Command{Script: marks + joinAwaitScript}); err != nil {
		return fmt.Errorf("waiting for an earlier kubeadm join: %w", err)
	}
	return nil
}

// Settle notes that all that follows a join has been done.
func Settle(ctx context.Context, r host.Runner) error {
	_, err := host.Execute(ctx, r, ssh.Command{Script: marks + `rm -f "$unsettled"`})
	return err
}

// UndoJoin resets a half-joined host, and puts back what /etc/kubernetes held before. It leaves etcd's member list alone.
func UndoJoin(ctx context.Context, spare Peer) error {
	_, err := reset(ctx, spare, spare.EtcdData, joinUndoScript)
	return err
}

func (j Join) configuration() ([]byte, error) {
	hashes, err := keyHashes(j.Setup.CA)
	if err != nil {
		return nil, fmt.Errorf("the cluster's CA: %w", err)
	}
	c := joinConfiguration{APIVersion: j.Setup.config.APIVersion, Kind: "JoinConfiguration"}
	discovery := &c.Discovery.BootstrapToken
	discovery.Endpoint, discovery.Token, discovery.Hashes = j.Setup.Server, j.Token, hashes
	// The folder may rightly hold kube-vip.
	c.Node.Ignore = append([]string{"DirAvailable--etc-kubernetes-manifests"}, j.IgnorePreflight...)
	c.Node.Name, c.Node.Taints, c.Patches.Directory = j.Spare.Name, j.Taints, j.Patches
	c.Node.Socket = j.Socket
	switch {
	case j.NodeIP == "":
	case strings.HasSuffix(c.APIVersion, "/v1beta3"):
		err = c.Node.Flags.Encode(map[string]string{nodeIPFlag: j.NodeIP})
	default:
		err = c.Node.Flags.Encode([]map[string]string{{"name": nodeIPFlag, "value": j.NodeIP}})
	}
	if err != nil {
		return nil, err
	}
	if j.Model != nil {
		c.ControlPlane = &joinControlPlane{}
		c.ControlPlane.Local.Address = j.Spare.ownAddress(j.Model.apiServer["advertise-address"], j.Virtual)
		c.ControlPlane.Local.Port, _ = strconv.Atoi(j.Model.apiServer["secure-port"]) // else the default
	}
	return yaml.Marshal(c)
}

// copySharedFiles carries the CAs over in memory. kubeadm's own way would leave them in a Secret, with a second token.
func (j Join) copySharedFiles(ctx context.Context) error {
	paths := j.Setup.sharedFiles()
	contents, err := host.ReadFiles(ctx, j.Model, paths...)
	if err != nil {
		return fmt.Errorf("%s: %w", j.Model.Name, err)
	}
	for i, content := range contents {
		if content == nil {
			continue // an external CA keeps its key
		}
		file := host.File{Path: paths[i], Content: string(content), Mode: "600"}
		if strings.HasSuffix(file.Path, ".crt") {
			file.Mode = "644"
		}
		if err := file.Write(ctx, j.Spare); err != nil {
			return err
		}
	}
	return nil
}
