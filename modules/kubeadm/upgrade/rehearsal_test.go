package upgrade

import (
	"fmt"
	"testing"

	"orchd/modules/kubeadm/layout"
)

func TestOnlyTheProxiesThatEveryComponentHasCameFromKubeadmsEnvironment(t *testing.T) {
	pod := func(name, more string) []byte {
		return fmt.Appendf(nil, "spec: {containers: [{name: %s, env: [{name: NO_PROXY, value: .svc}, %s]}]}", name, more)
	}
	present := Manifests{
		apiServer:                pod(apiServer, "{name: HTTPS_PROXY, value: 'http://proxy.example'}"),
		layout.ControllerManager: pod(layout.ControllerManager, ""),
		layout.Scheduler:         pod(layout.Scheduler, ""),
	}
	server, err := parseManifest(present[apiServer])
	if err != nil {
		t.Fatal(err)
	}
	env := inheritedProxies(server, present)
	if own, cleared := env["HTTPS_PROXY"]; env["NO_PROXY"] != ".svc" || own != "" || !cleared {
		t.Errorf("got %v", env)
	}
}
