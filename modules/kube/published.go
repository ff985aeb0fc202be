package kube

import (
	"context"
	"errors"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"

	"orchd/modules/kubeadm/layout"
)

// ToReadPublished covers PublishedAccess and PublishedConfiguration.
var ToReadPublished = []Permission{
	{Verb: "get", Resource: "configmaps", Namespace: metav1.NamespacePublic, Name: layout.ClusterInfoConfigMap},
	{Verb: "get", Resource: "configmaps", Namespace: metav1.NamespaceSystem, Name: layout.KubeadmConfigMap},
}

// PublishedAccess returns the host:port and the CA that the cluster offers to new nodes.
func (c *Client) PublishedAccess(ctx context.Context) (server string, ca []byte, err error) {
	text, err := c.published(ctx, metav1.NamespacePublic, layout.ClusterInfoConfigMap, "kubeconfig")
	if err != nil {
		return "", nil, err
	}
	config, err := clientcmd.Load([]byte(text))
	if err != nil {
		return "", nil, fmt.Errorf("ConfigMap kube-public/cluster-info: %w", err)
	}
	for _, cluster := range config.Clusters {
		return strings.TrimPrefix(cluster.Server, "https://"), cluster.CertificateAuthorityData, nil
	}
	return "", nil, errors.New("ConfigMap kube-public/cluster-info names no cluster")
}

// ToReadProxyAccess covers ProxyKubeconfig. A run goes on without.
var ToReadProxyAccess = []Permission{{Verb: "get", Resource: "configmaps", Namespace: metav1.NamespaceSystem, Name: "kube-proxy"}}

// ProxyKubeconfig returns the one that kubeadm gives to kube-proxy.
func (c *Client) ProxyKubeconfig(ctx context.Context) (string, error) {
	found, err := c.api.CoreV1().ConfigMaps(metav1.NamespaceSystem).Get(ctx, "kube-proxy", metav1.GetOptions{})
	if err != nil {
		return "", err
	}
	return found.Data["kubeconfig.conf"], nil
}

// PublishedConfiguration returns kubeadm's ClusterConfiguration.
func (c *Client) PublishedConfiguration(ctx context.Context) (string, error) {
	return c.published(ctx, metav1.NamespaceSystem, layout.KubeadmConfigMap, "ClusterConfiguration")
}

func (c *Client) published(ctx context.Context, namespace, name, key string) (string, error) {
	found, err := persist(ctx, c.timing.outage, func() (*corev1.ConfigMap, error) {
		return c.api.CoreV1().ConfigMaps(namespace).Get(ctx, name, metav1.GetOptions{})
	})
	if err != nil {
		return "", fmt.Errorf("reading kubeadm's ConfigMap %s/%s: %w", namespace, name, err)
	}
	return found.Data[key], nil
}
