package sandbox

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"

	"gopkg.in/yaml.v3"

	"orchd/cmd/internal/sandbox/kubesim"
)

// EventJoin says that kubeadm has joined a host.
const EventJoin = "join"

type joinConfiguration struct {
	Discovery struct {
		Bootstrap struct{ Token string } `yaml:"bootstrapToken"`
	}
	Node struct {
		Taints *[]struct{}
	} `yaml:"nodeRegistration"`
	ControlPlane *struct{} `yaml:"controlPlane"`
}

// publishSetup adds the ConfigMaps from which kubeadm learns how to join.
func (s *Sandbox) publishSetup() error {
	if s.kube == nil {
		return nil
	}
	server := s.ports.at(loopback, balancerPort)
	s.kube.Publish("kube-public", "cluster-info", "kubeconfig", fmt.Sprintf(
		"apiVersion: v1\nkind: Config\nclusters:\n- cluster: {server: 'https://%s', certificate-authority-data: %s}\n",
		server, base64.StdEncoding.EncodeToString(s.keys.cluster.certPEM)))
	etcd := "{local: {}}"
	if s.options.EtcdHosts > 0 {
		etcd = fmt.Sprintf("{external: {caFile: %[1]setcd/ca.crt, certFile: %[1]sapiserver-etcd-client.crt, keyFile: %[1]sapiserver-etcd-client.key}}", pki)
	}
	s.kube.Publish("kube-system", "kubeadm-config", "ClusterConfiguration", fmt.Sprintf(
		"apiVersion: kubeadm.k8s.io/v1beta4\nkind: ClusterConfiguration\nkubernetesVersion: %s\ncontrolPlaneEndpoint: '%s'\netcd: %s\n",
		kubesim.Version, server, etcd))
	return nil
}

// Join is part of debian.Surroundings.
func (h *host) Join(ctx context.Context, text string) error {
	s := h.sandbox
	var configuration joinConfiguration
	if err := yaml.Unmarshal([]byte(text), &configuration); err != nil {
		return err
	}
	token, node := configuration.Discovery.Bootstrap.Token, kubesim.NodeSpec{Name: h.name, Address: h.address, Zone: h.zone}
	if node.ControlPlane = configuration.ControlPlane != nil; !s.Tokens()[token] {
		return fmt.Errorf("the token %s is not valid", token)
	}
	h.mu.Lock()
	fails := h.faults[faultJoinFails]
	delete(h.faults, faultJoinFails)
	node.BootID = h.bootID
	h.mu.Unlock()

	if node.ControlPlane {
		if err := h.announceControlPlane(ctx); err != nil {
			return err
		}
	}
	if fails {
		return fmt.Errorf("the kubelet did not start with the token %s", token)
	}
	as := worker
	if node.ControlPlane {
		as, node.APIEndpoint = controlPlane, h.endpoint(apiPort)
		if err := h.becomeControlPlane(ctx); err != nil {
			return err
		}
	}
	h.machine.Put(pki+"ca.crt", string(s.keys.cluster.certPEM), 0o644)
	h.joinedAs.Store(&as)
	s.watch.record(Event{Kind: EventJoin, Host: h.name})
	taints := configuration.Node.Taints
	s.kube.Register(node, taints == nil || len(*taints) > 0)
	return nil
}

func (h *host) announceControlPlane(ctx context.Context) error {
	switch {
	case !slices.Contains([]role{controlPlane, spare}, h.role):
		return errors.New("only a spare or a former control plane can become one in the sandbox")
	case !h.machine.Has(pki + "ca.key"):
		return errors.New("a control plane needs " + pki + "ca.key")
	case h.member == nil:
		return nil
	}
	return h.member.addAsLearner(ctx)
}

func (h *host) becomeControlPlane(ctx context.Context) (err error) {
	h.mu.Lock()
	h.joinedAs.Store(new(controlPlane))
	h.reset = false
	if err = h.provision(); err == nil {
		err = h.startStaticPods()
	}
	h.mu.Unlock()
	if err != nil || h.member == nil {
		return err
	}
	return h.member.promote(ctx)
}
