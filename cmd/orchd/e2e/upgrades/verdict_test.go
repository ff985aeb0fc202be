//go:build e2e

package upgrades

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"fmt"
	"strings"
	"testing"

	"orchd/cmd/internal/lab"
)

const oldFlowSchema = `{"apiVersion": "flowcontrol.apiserver.k8s.io/v1beta3", "kind": "FlowSchema", "metadata": {"name": "batch-jobs"},
"spec": {"priorityLevelConfiguration": {"name": "global-default"}}}`

const deadServices = `apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: policy}
webhooks:
  - {name: policy.example.test, admissionReviewVersions: [v1], sideEffects: None, clientConfig: {service: {namespace: default, name: policy}}}
---
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata: {name: v1.example.test}
spec: {group: example.test, version: v1, groupPriorityMinimum: 100, versionPriority: 100, insecureSkipTLSVerify: true, service: {namespace: default, name: gone}}
`

// footprint is what a plan must leave as it is.
const footprint = "pgrep -x kubelet; cat /var/lib/dpkg/status /var/lib/kubelet/config.yaml /etc/apt/sources.list.d/* | cksum; find /etc/kubernetes -type f | sort | xargs cksum"

func TestOnePlanNamesEveryFinding(t *testing.T) {
	l := openOld(t)
	// An external CA is no finding.
	for _, node := range lab.ControlPlanes {
		l.On(node, "sh", "-ec", "rm /etc/kubernetes/pki/ca.key; sed -i -E 's/(--cluster-signing-(cert|key)-file=).*/\\1/' /etc/kubernetes/manifests/kube-controller-manager.yaml")
	}
	wantCleanOffers(t, l)
	plantInCluster(t, l)
	plantOnHosts(l)
	footprints := func() (all string) {
		for _, node := range lab.Nodes {
			all += l.On(node, "sh", "-c", footprint)
		}
		return all
	}
	before := footprints()
	plan := decode[struct{ Refusals, Warnings []string }](t, l.Orchd(3, "plan", "upgrade", "version=1.34", "chain=true", "-o", "json"))
	wantLines(t, "the blockers", strings.Join(plan.Refusals, "\n"),
		"flags, on cp1, cp2, cp3: kube-apiserver v1.33.4 would not start ... --cloud-provider",
		"flags, on cp1, cp2, cp3: kube-scheduler v1.32.3 would not start ... PodHostIPs",
		"flags, on worker1: kubelet 1.34.3 would not start ... --register-schedulable",
		"flags, on worker2: kubelet 1.34.3 would not start ... PodHostIPs",
		"apis, on cp ... flowschemas of flowcontrol.apiserver.k8s.io/v1beta3, which 1.32 removes",
		"services: the admission webhook policy.example.test is down",
		"edits, on cp2 ... kube-scheduler.yaml: flag --profiling",
		"edits, on worker2 ... maxPods",
		"etcd, on cp1 ... etcd:3.5.32-0",
		"images, on cp3 ... kube-controller-manager:v1.33.4",
		"images, on worker1 ... kube-proxy:v1.34.3",
		"packages, on worker2 ... do not offer kubeadm 1.32.3",
		"disk, on worker3: /var/cache has ... MiB free",
		"drains ... stuck",
	)
	wantLines(t, "the warnings", strings.Join(plan.Warnings, "\n"),
		"apis: old-client wrote the FlowSchema batch-jobs",
		"apis: the Helm release default/shop holds a FlowSchema",
		"services: the aggregated API v1.example.test is down",
		"etcd, on cp2, cp3: etcd must be at 3.5.32 before it goes to 3.6",
		"hosts ... cgroup v1", "hosts ... containerd 1.", "hosts ... kubeadm 1.34.3 says",
		"edits ... kube-system/coredns",
	)
	if footprints() != before {
		t.Error("the plan has changed a host")
	}
}

func wantCleanOffers(t *testing.T, l *lab.Lab) {
	l.AwaitHealthy()
	type offer struct {
		Args  []string
		Ready bool
	}
	offers := decode[struct{ Versions []offer }](t, l.Orchd(0, "plan", "upgrade", "-o", "json"))
	const want = "[{[version=1.32.3] true} {[version=1.33.4 chain=true] true} {[version=1.34.3 chain=true] true}]"
	if got := fmt.Sprint(offers.Versions); got != want {
		t.Errorf("the offers are %s", got)
	}
}

func plantInCluster(t *testing.T, l *lab.Lab) {
	l.Kubectl("create", "--field-manager", "old-client", "-f", fileWith(t, oldFlowSchema))
	l.Kubectl("create", "-f", fileWith(t, deadServices))
	l.Kubectl("run", "stuck", "--image", "kubelab.test/busybox:1")

	var release bytes.Buffer
	zipper := gzip.NewWriter(&release)
	fmt.Fprintf(zipper, `{"name": "shop", "manifest": %q}`, oldFlowSchema)
	if err := zipper.Close(); err != nil {
		t.Fatal(err)
	}
	l.Kubectl("create", "secret", "generic", "sh.helm.release.v1.shop.v1", "--type", "helm.sh/release.v1",
		"--from-literal", "release="+base64.StdEncoding.EncodeToString(release.Bytes()))
	l.Kubectl("label", "secret", "sh.helm.release.v1.shop.v1", "owner=helm", "status=deployed", "name=shop")

	config := strings.NewReplacer(
		"apiServer: {}", "apiServer: {extraArgs: [{name: cloud-provider, value: external}]}",
		"scheduler: {}", "scheduler: {extraArgs: [{name: feature-gates, value: PodHostIPs=true}]}",
	).Replace(l.Kubectl("-n", "kube-system", "get", "configmap", "kubeadm-config", "-o", "jsonpath={.data.ClusterConfiguration}"))
	l.Kubectl("-n", "kube-system", "patch", "configmap", "kubeadm-config", "-p", fmt.Sprintf(`{"data": {"ClusterConfiguration": %q}}`, config))
}

func plantOnHosts(l *lab.Lab) {
	const removeImage = "ctr -n k8s.io images rm registry.k8s.io/"
	for node, script := range map[string]string{
		"cp1":     removeImage + "etcd:3.5.32-0",
		"cp2":     `sed -i 's/^    - --leader-elect=true/&\n    - --profiling=false/' /etc/kubernetes/manifests/kube-scheduler.yaml`,
		"cp3":     removeImage + "kube-controller-manager:v1.33.4",
		"worker1": removeImage + `kube-proxy:v1.34.3; sed -i 's/="/="--register-schedulable=true /' /var/lib/kubelet/kubeadm-flags.env; systemctl restart kubelet`,
		"worker2": `echo 'maxPods: 250' >>/var/lib/kubelet/config.yaml; sed -i 's/="/="--feature-gates=PodHostIPs=true /' /var/lib/kubelet/kubeadm-flags.env
			systemctl restart kubelet; awk -v RS= -v ORS='\n\n' '!/Version: 1.32/' /srv/repo/Packages >/tmp/index; mv /tmp/index /srv/repo/Packages`,
		"worker3": "mount -t tmpfs -o size=200M small /var/cache",
	} {
		l.On(node, "sh", "-ec", script)
	}
}
