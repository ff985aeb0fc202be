package kubeadm

import (
	"strings"
	"testing"

	"orchd/modules/host/hosttest"
	"orchd/modules/kubeadm/layout"
)

func TestExtraKubeletFlags(t *testing.T) {
	for _, c := range []struct{ flags, instance, want string }{
		{"", "containerRuntimeEndpoint: unix:///run/crio/crio.sock", ""},
		{"--container-runtime-endpoint=unix:///var/run/containerd/containerd.sock --pod-infra-container-image=pause:3.10", "", ""},
		{"--node-ip=192.0.2.1 --hostname-override=a--b --fail-swap-on --cloud-provider external", "", "cloud-provider fail-swap-on node-ip"},
		{"--container-runtime-endpoint=unix:///run/own.sock", "", socketFlag},
		{"", "containerRuntimeEndpoint: unix:///run/own.sock", socketFlag},
	} {
		h := hosttest.New(t)
		h.Write(layout.KubeletFlags, `KUBELET_KUBEADM_ARGS="`+c.flags+"\"\n")
		h.Write(layout.KubeletInstanceConfig, c.instance)
		if got, err := ExtraKubeletFlags(t.Context(), h); err != nil || strings.Join(got, " ") != c.want {
			t.Errorf("%+v: got %q, %v", c, got, err)
		}
	}
}
