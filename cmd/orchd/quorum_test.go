package main

import (
	"fmt"
	"testing"
)

func (a *admin) oneStep(target, step, more string) string {
	return a.write("own.yaml", fmt.Sprintf("states:\n  change: {target: %q, batch: 3, %s}\n%s", target, step, more))
}

func TestTheQuorumGuardsEveryStepThatCanTakeAMemberDown(t *testing.T) {
	for name, step := range map[string]string{
		"restart":  "service.restarted: containerd",
		"stop":     "service.stopped: kubelet.service",
		"package":  "pkg.installed: [jq]",
		"manifest": `file.managed: {path: /etc/kubernetes/manifests/etcd.yaml, content: ""}`,
		"spec":     `files.managed: {files: {/etc/kubernetes/manifests/etcd.yaml: {content: ""}}}`,
		"removal":  "file.absent: {path: /etc/kubernetes, recursive: true}",
	} {
		t.Run(name, func(t *testing.T) {
			a := newCluster(t, size(2, 1))
			a.orchd(1, "run", a.oneStep("cp1", step, "")).says("lose its quorum", "etcd.redundant")
			a.orchd(3, "plan", a.oneStep("cp1", step, "  spare: {precheck: true, etcd.redundant: }")).says("allow_downtime=true")
		})
	}
}

func TestTheQuorumLetsOtherStepsBe(t *testing.T) {
	a := newCluster(t, size(2, 1))
	a.orchd(0, "run", a.oneStep("cp1", "service.restarted: chrony", ""))
	a.orchd(0, "run", a.oneStep("cp1", `file.managed: {path: /etc/kubernetes/manifests.txt, content: ""}`, ""))
	a.orchd(0, "run", a.oneStep("worker1", "service.restarted: containerd", ""))
	consent := "  spare: {precheck: true, etcd.redundant: {allow_downtime: true}}"
	a.orchd(0, "run", a.oneStep("cp*", "service.restarted: containerd", consent)).says("will pause", "2 hosts changed")
}

func TestPermissionsOfTheQuorumsGuardAreForeseen(t *testing.T) {
	a := newCluster(t, size(1, 1), faults("forbid=list:pods"))
	const check = "  may: {precheck: true, kube.permitted: }"
	a.orchd(3, "plan", a.oneStep("cp1", "service.restarted: containerd", check)).says("list pods (for service.restarted)")
	a.orchd(0, "plan", a.oneStep("worker1", "service.restarted: containerd", check))
}
