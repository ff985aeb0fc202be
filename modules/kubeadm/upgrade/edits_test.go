package upgrade

import (
	"strings"
	"testing"

	"orchd/modules/host/hosttest"
)

const stock = `metadata: {annotations: {kubeadm.kubernetes.io/kube-apiserver.advertise-address.endpoint: "192.0.2.1:6443"}}
spec:
  containers:
  - name: kube-apiserver
    command: [kube-apiserver, --secure-port=6443, --profiling=true]
    env: []
    resources: {requests: {cpu: 250m}}
    volumeMounts: [{name: certs, mountPath: /certs}]
  volumes: [{name: certs, hostPath: {path: /certs}}]
`

// controlPlane has a kubeadm whose dry run writes the stock manifest.
func controlPlane(t *testing.T, manifest string) *hosttest.Host {
	h := hosttest.New(t)
	h.Write("/stock", stock)
	h.Write("/etc/kubernetes/manifests/kube-apiserver.yaml", manifest)
	h.Fake("kubeadm", `for last; do :; done; cp "$last" config; cp stock "$KUBEADM_INIT_DRYRUN_DIR/kube-apiserver.yaml"`)
	return h
}

func TestLostEditsAreNamedWithoutTheirValues(t *testing.T) {
	for _, c := range []struct{ old, edited, want string }{
		{"", "", ""},
		{"--secure-port=6443, --profiling=true", `--profiling, --secure-port, "6443"`, ""},
		{"6443, ", "6443, --initial-cluster=a, --experimental-initial-corrupt-check=true, ", ""},
		{"6443, ", "6443, --oidc-secret=hunter2, --v=2, ", "flag --oidc-secret, flag --v"},
		{"--profiling=true", "--profiling=false", "flag --profiling (its value)"},
		{"Mounts: [", "Mounts: [{name: audit, mountPath: /audit}, ", "mount /audit"},
		{"{path: /certs}", "{path: /other}", "mount /certs (its value)"},
		{"env: []", "env: [{name: GOGC, value: '50'}]", "variable GOGC"},
		{"{cpu: 250m}", "{cpu: 2}, limits: {memory: 4Gi}", "cpu request (its value), memory limit"},
		{"  volumes:", "  - name: kms\n  volumes:", "container kms"},
	} {
		h := controlPlane(t, strings.Replace(stock, c.old, c.edited, 1))
		lost, err := LostEdits(t.Context(), h, "cp1", Config{}, "")
		if got := strings.TrimPrefix(strings.Join(lost, "\n"), "kube-apiserver.yaml: "); err != nil || got != c.want {
			t.Errorf("%s: got %q, %v; want %q", c.edited, got, err, c.want)
		}
	}
}

func TestAnOldKubeadmRehearsesInFoldersOfItsOwn(t *testing.T) {
	h := controlPlane(t, strings.Replace(stock, "6443, ", "6443, --v=2, ", 1))
	h.Fake("kubeadm", `mkdir -p "$KUBEADM_INIT_DRYRUN_DIR/tmp"; own=$(mktemp -d "$KUBEADM_INIT_DRYRUN_DIR/tmp/kubeadm-init-dryrunXXXXXX"); [ $3 = etcd ] || cp stock "$own/kube-apiserver.yaml"`)
	if lost, err := LostEdits(t.Context(), h, "cp1", Config{}, ""); err != nil || strings.Join(lost, "") != "kube-apiserver.yaml: flag --v" {
		t.Errorf("got %q, %v", lost, err)
	}
}

func TestTheRehearsalGetsThePatchesAndMustSucceed(t *testing.T) {
	h := controlPlane(t, stock)
	if _, err := LostEdits(t.Context(), h, "cp1", Config{}, "/my patches"); err != nil || !strings.Contains(h.Read("/config"), `"directory":"/my patches"`) {
		t.Errorf("got %v with\n%s", err, h.Read("/config"))
	}
	for _, body := range []string{"exit 1", "exit 0"} {
		h.Fake("kubeadm", body)
		if _, err := LostEdits(t.Context(), h, "cp1", Config{}, ""); err == nil {
			t.Errorf("a kubeadm that only does %q passed", body)
		}
	}
}

func TestAStepIsFinishedOnlyOnceKubeadmSucceeds(t *testing.T) {
	h := controlPlane(t, strings.Replace(stock, "env: []", "env: [{name: HTTPS_PROXY, value: proxy}]", 1))
	h.Write("/var/lib/kubelet/config.yaml", "")
	step := Step{Target: Oldest("1.34.3"), Patches: "/a $(b)"}
	for _, c := range []struct {
		apply                 bool
		version, status, call string
	}{
		{false, "v1.34.30", "0", ""},
		{false, "v1.34.3", "1", "upgrade|node|--patches=/a $(b)|proxy|"},
		{true, "v1.34.3", "0", "upgrade|apply|v1.34.3|--yes|--patches=/a $(b)|proxy|"},
	} {
		h.Fake("kubeadm", `[ $1 != version ] || exec echo `+c.version+`; printf '%s|' "$@" "$HTTPS_PROXY"; exit `+c.status)
		step.Apply = c.apply
		cmd, err := step.Command(t.Context(), h)
		if err != nil {
			t.Fatal(err)
		}
		result, _ := h.Run(t.Context(), cmd)
		if finished, err := Finished(t.Context(), h, step.Target); err != nil || finished != c.apply || result.Stdout != c.call {
			t.Errorf("%+v: finished %v, %v, after %+v", c, finished, err, result)
		}
	}
}

func TestTheComponentThatKubeadmAwaitsIsNamed(t *testing.T) {
	h, log := hosttest.New(t), ""
	for _, c := range [][2]string{
		{"[upgrade/preflight] Running preflight checks", ""},
		{`[upgrade/staticpods] Preparing for "etcd" upgrade`, "etcd"},
		{"[upgrade/staticpods] This can take up to 5m0s", "etcd"},
		{`[upgrade/staticpods] Component "etcd" upgraded successfully!`, ""},
		{`[upgrade/staticpods] Preparing for "kube-apiserver" upgrade`, "kube-apiserver"},
	} {
		log += c[0] + "\n"
		h.Write("/var/lib/kubelet/orchd-upgrade.log", log)
		if got, err := Awaited(t.Context(), h); got != c[1] || err != nil {
			t.Errorf("after %s: got %q, %v", c[0], got, err)
		}
	}
}

func TestAMountThatKubeadmHasStoppedWritingIsNoEdit(t *testing.T) {
	const plugins = "/usr/libexec/kubernetes/kubelet-plugins/volume/exec"
	h := controlPlane(t, strings.NewReplacer(
		"Mounts: [", "Mounts: [{name: flex, mountPath: "+plugins+"}, ", "volumes: [", "volumes: [{name: flex, hostPath: {path: "+plugins+"}}, ").Replace(stock))
	if lost, err := LostEdits(t.Context(), h, "cp1", Config{}, ""); err != nil || lost != nil {
		t.Errorf("got %q, %v", lost, err)
	}
}
