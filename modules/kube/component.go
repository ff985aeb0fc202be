package kube

import (
	"context"
	"crypto/tls"
	"fmt"
	"net/http"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// ProbeComponent asks a scheduler or controller manager for /healthz, from its own host.
func ProbeComponent(ctx context.Context, address string, tunnel Dialer) error {
	_, err := get(ctx, &http.Transport{
		DialContext:       tunnel.dialContext,
		DisableKeepAlives: true,
		//nolint:gosec // They sign their own certificates. The tunnel proves the host, and no credential is sent.
		TLSClientConfig: &tls.Config{InsecureSkipVerify: true},
	}, "https://"+address+"/healthz", nil)
	return err
}

// A Component is a control plane's static pod, as its mirror pod shows it.
type Component struct {
	// Host is the address at which the kubelet probes it, if the pod names one.
	Host string
	// Problem is nil if the pod is ready in this boot.
	Problem error
}

// Component looks at the mirror pod of a component such as kube-scheduler.
func (c *Client) Component(ctx context.Context, node, name string) (Component, error) {
	view, err := c.view(ctx, node)
	if err != nil {
		return Component{}, err
	}
	for i := range view.pods {
		if p := &view.pods[i]; p.namespace == metav1.NamespaceSystem && p.name == name+"-"+node {
			return Component{p.probeHost, c.checkPod(view.Node, p)}, nil
		}
	}
	return Component{Problem: fmt.Errorf("%s has no mirror pod on %s", name, node)}, nil
}
