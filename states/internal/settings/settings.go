// Package settings compares a host's control plane and kubelet with the cluster's configuration, over which the pillar is laid,
// and swaps their files under a revert that the host carries out by itself.
package settings

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"sigs.k8s.io/yaml"

	"orchd/engine/state"
	"orchd/modules/kube"
	"orchd/states/site"
)

// ToLoad covers Load.
var ToLoad = []kube.Permission{kube.KubeadmPublication.To("get"), kube.KubeletPublication.To("get")}

// A Pillar is the part of the pillar that is about settings.
type Pillar struct {
	Kubeadm json.RawMessage `json:"kubeadm"`
	Kubelet json.RawMessage `json:"kubelet"`
	Groups  map[string]struct {
		Kubelet json.RawMessage `json:"kubelet"`
	} `json:"groups"`
}

// ParsePillar takes the whole pillar, and refuses a part that has the wrong shape.
func ParsePillar(whole json.RawMessage) (Pillar, error) {
	var p Pillar
	if len(whole) == 0 {
		return p, nil
	}
	if err := json.Unmarshal(whole, &p); err != nil {
		return p, fmt.Errorf("the pillar: %w", err)
	}
	sections := map[string]json.RawMessage{"kubeadm": p.Kubeadm, "kubelet": p.Kubelet}
	for name, group := range p.Groups {
		sections["groups."+name+".kubelet"] = group.Kubelet
	}
	for name, section := range sections {
		if _, isMap := asObject(section); !isMap && !isNull(section) {
			return p, fmt.Errorf("the pillar's %s must be a map", name)
		}
	}
	_, err := namedListsOf(p.Kubeadm)
	return p, err
}

// For returns the overlays that bear on a host.
func (p Pillar) For(h *state.Host) []json.RawMessage {
	overlays := p.kubeletOverlays(h)
	if h.HasRole(state.RoleControlPlane) {
		overlays = append(overlays, p.Kubeadm)
	}
	return slices.DeleteFunc(overlays, isNull)
}

func (p Pillar) kubeletOverlays(h *state.Host) []json.RawMessage {
	return []json.RawMessage{p.Kubelet, p.Groups[h.Group].Kubelet}
}

// A Document is one of kubeadm's configurations, as the cluster publishes it and as the pillar wants it.
type Document struct {
	kube.Publication
	// Text is what is published.
	Text              string
	published, wanted json.RawMessage
}

// Differences names the settings that are not yet published.
func (d Document) Differences() []string { return differences(d.published, d.wanted) }

// WantedText is what is to be published.
func (d Document) WantedText() (string, error) {
	text, err := yaml.JSONToYAML(d.wanted)
	return string(text), err
}

// A Configuration is what the hosts are held against. It is safe for concurrent use.
type Configuration struct {
	Kubeadm, Kubelet Document

	site    *site.Site
	pillar  Pillar
	patches string
}

// Load reads kubeadm's ConfigMaps, and lays the pillar over them. patches is a folder on the hosts, or empty.
func Load(ctx context.Context, s *site.Site, pillar json.RawMessage, patches string) (*Configuration, error) {
	client, err := s.Kube()
	if err != nil {
		return nil, err
	}
	c := &Configuration{site: s, patches: patches}
	c.Kubeadm.Publication, c.Kubelet.Publication = kube.KubeadmPublication, kube.KubeletPublication
	if c.pillar, err = ParsePillar(pillar); err != nil {
		return nil, state.Permanent(err)
	}
	for _, d := range []*Document{&c.Kubelet, &c.Kubeadm} {
		if d.Text, err = client.Published(ctx, d.Publication); err != nil {
			return nil, err
		}
		d.published, err = yaml.YAMLToJSON([]byte(d.Text))
		if _, isMap := asObject(d.published); err != nil || !isMap {
			return nil, state.Permanent(fmt.Errorf("the ConfigMap kube-system/%s holds no configuration that can be read", d.ConfigMap))
		}
	}
	if c.Kubeadm.wanted, err = overKubeadm(c.Kubeadm.published, c.pillar.Kubeadm); err != nil {
		return nil, state.Permanent(err)
	}
	c.Kubelet.wanted, err = merge(c.Kubelet.published, c.pillar.Kubelet)
	return c, err
}

// Unpublished says, for each ConfigMap that differs from the pillar, in what.
func (c *Configuration) Unpublished() (all []string) {
	for _, d := range []Document{c.Kubeadm, c.Kubelet} {
		if names := d.Differences(); len(names) > 0 {
			all = append(all, describe("the ConfigMap "+d.ConfigMap, names))
		}
	}
	return all
}
