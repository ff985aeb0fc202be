package main

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"

	"orchd/cmd/internal/sandbox"
)

func withSpares(n int) option { return func(_ *admin, o *sandbox.Options) { o.Spares = n } }

func (a *admin) wantMembers(want ...string) {
	a.t.Helper()
	if got := slices.Sorted(slices.Values(a.Members())); !slices.Equal(got, want) {
		a.t.Errorf("etcd members: got %q, want %q", got, want)
	}
}

func (a *admin) wantNodes(want ...string) {
	a.t.Helper()
	if got := slices.Sorted(maps.Keys(a.Report().Kubernetes.Nodes)); !slices.Equal(got, want) {
		a.t.Errorf("Nodes: got %q, want %q", got, want)
	}
}

func (a *admin) wantStory(want ...string) {
	a.t.Helper()
	got := a.story(sandbox.EventJoin, sandbox.EventCordon, sandbox.EventReset, sandbox.EventPowerOff, sandbox.EventLog)
	// A reset may be repeated.
	got = slices.CompactFunc(got, func(a, b string) bool { return a == b && strings.HasSuffix(a, " reset") })
	if diff := cmp.Diff(want, got); diff != "" {
		a.t.Errorf("what was done to the cluster (-want +got):\n%s", diff)
	}
}

func (a *admin) mustRun(host, script string) {
	a.t.Helper()
	if err := a.Shell(host, script); err != nil {
		a.t.Errorf("%s: %s: %v", host, script, err)
	}
}

func (a *admin) mustInject(fault string) {
	a.t.Helper()
	if err := a.Inject(fault); err != nil {
		a.t.Fatal(err)
	}
}

func (a *admin) editNode(name, patch string) {
	a.t.Helper()
	config, err := clientcmd.BuildConfigFromFlags("", a.KubeconfigPath())
	if err == nil {
		_, err = kubernetes.NewForConfigOrDie(config).CoreV1().Nodes().Patch(a.t.Context(), name, types.MergePatchType, []byte(patch), metav1.PatchOptions{})
	}
	if err != nil {
		a.t.Fatal(err)
	}
}

// filesWith lists the files of the state folder that hold the text.
func (a *admin) filesWith(text string) (paths []string) {
	a.t.Helper()
	err := filepath.WalkDir(a.stateDir(), func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := os.ReadFile(path)
		if strings.Contains(string(content), text) {
			paths = append(paths, path)
		}
		return err
	})
	if err != nil {
		a.t.Fatal(err)
	}
	return paths
}

func (a *admin) wantTokensGone(from ...*process) {
	a.t.Helper()
	tokens := a.Tokens()
	if len(tokens) == 0 {
		a.t.Error("no token was made")
	}
	for token, valid := range tokens {
		_, secret, _ := strings.Cut(token, ".")
		if files := a.filesWith(secret); valid || len(files) > 0 {
			a.t.Errorf("the token %s is valid: %t, and in the files %q", token, valid, files)
		}
		for _, p := range from {
			p.neverSays(secret)
		}
	}
}

// resumeKilledAtEachChange kills orchd once for each step that begins a change, and returns all the processes.
func (a *admin) resumeKilledAtEachChange() (all []*process) {
	a.t.Helper()
	applying := regexp.MustCompile(`"event":"step.applying",.*?"step":\d+,`)
	for seen := map[string]bool{}; ; {
		p, before := a.start("resume", "-o", "json"), len(seen)
		all = append(all, p)
		eventually(func() bool {
			for _, step := range applying.FindAllString(p.stdout.String(), -1) {
				seen[step] = true
			}
			return len(seen) > before || strings.Contains(p.stdout.String(), "run.finished")
		})
		if len(seen) == before {
			p.exits(0)
			return all
		}
		_ = p.cmd.Process.Kill() // it may have ended by itself
		_ = p.cmd.Wait()
	}
}

const wiped = `! systemctl is-enabled kubelet && ! systemctl is-active kubelet && [ ! -e /etc/kubernetes/pki ] && [ ! -e /etc/kubernetes/kubelet.conf ]`

func loggingHooks(names ...string) (config string) {
	for _, name := range names {
		config += fmt.Sprintf("  %[1]s: [{cmd.run: logger %[1]s}]\n", name)
	}
	return "hooks:\n" + config
}

func TestRemovalReplacesAControlPlane(t *testing.T) {
	a := newCluster(t, size(3, 1), withSpares(1), faults("join-fails", "kubeconfig-direct=cp1"), withConfig(
		"hosts: {spare1: {roles: [control-plane]}}\n"+
			loggingHooks("remove-pre-orchestration", "post-join", "remove-pre-reboot", "remove-post-orchestration")))
	a.editNode("cp1", `{"metadata": {"labels": {"pool": "gold", "`+corev1.LabelNodeExcludeBalancers+`": null, "topology.kubernetes.io/zone": "old"}},
		"spec": {"taints": [{"key": "pool", "value": "gold", "effect": "PreferNoSchedule"}]}}`)
	want := a.Report().Kubernetes.Nodes["cp1"]
	want.Labels[corev1.LabelHostname], want.Labels[corev1.LabelTopologyZone] = "spare1", "zone1"

	a.orchd(0, "plan", "removal", "target=cp1", "replacement=none").says("an even number")
	a.mustRun("cp3", "touch /etc/kubernetes/manifests/kube-vip.yaml")
	a.mustRun("cp2", "echo '    - --encryption-provider-config=/etc/keys.yaml' >>/etc/kubernetes/manifests/kube-apiserver.yaml")
	a.orchd(3, "remove", "cp1").says("kube-vip.yaml, and spare1 lacks it", "/etc/keys.yaml, and spare1 lacks that file", "apiServer.extraArgs")
	a.mustRun("spare1", "mkdir -p /etc/kubernetes/manifests && touch /etc/kubernetes/manifests/kube-vip.yaml")

	failed := a.orchd(1, "remove", "cp1", "without=/etc/keys.yaml").says("the kubelet did not start with the token ***")
	a.wantMembers("cp1", "cp2", "cp3")
	a.mustRun("spare1", "[ -e /etc/kubernetes/manifests/kube-vip.yaml ] && [ ! -e /etc/kubernetes/pki/ca.key ]")
	a.wantTokensGone(failed)
	failed.neverSays("an even number")

	a.wantTokensGone(a.resumeKilledAtEachChange()...)
	a.wantMembers("cp2", "cp3", "spare1")
	a.wantNodes("cp2", "cp3", "spare1", "worker1")
	got := a.Report().Kubernetes.Nodes["spare1"]
	if got.Annotations = want.Annotations; !cmp.Equal(want, got) {
		t.Errorf("spare1 is not like cp1 (-want +got):\n%s", cmp.Diff(want, got))
	}
	a.wantStory("cp1 remove-pre-orchestration", "spare1 reset", "spare1 join", "spare1 post-join",
		"cp1 cordon", "cp1 remove-pre-reboot", "cp1 reset", "cp1 poweroff",
		"cp2 remove-post-orchestration", "cp3 remove-post-orchestration", "worker1 remove-post-orchestration", "spare1 remove-post-orchestration")
	if snapshots, _ := filepath.Glob(filepath.Join(a.stateDir(), "snapshots", "*.db")); len(snapshots) != 1 {
		t.Errorf("snapshots: %q", snapshots)
	}
}

func TestRemovalOfWorkers(t *testing.T) {
	a := newCluster(t, size(1, 2), withSpares(1), faults("local-volume=worker1", "certificate-expiring=cp1"), withConfig(`
hosts: {worker1: {address: 127.0.0.13, roles: [worker]}}
hooks: {remove-pre-orchestration: [{cmd.run: "[ ! -e /run/busy ]"}]}`))

	a.orchd(3, "remove", "worker1").says("local-worker1", "abandon_data=true")
	a.mustRun("worker1", "touch /run/busy")
	a.orchd(3, "remove", "worker1", "abandon_data=true").says("remove-pre-orchestration")
	a.wantUntouched()
	a.mustRun("worker1", "rm /run/busy")

	a.orchd(0, "remove", "worker1", "abandon_data=true", "poweroff=false").says("front-proxy-client.crt on cp1 expires")
	a.mustRun("worker1", wiped)
	a.wantNodes("cp1", "worker2")

	// worker1 answers and declares the role, but was removed.
	a.orchd(3, "remove", "worker2").says("last node that can run workloads")
	a.orchd(0, "remove", "worker2", "--replacement", "spare1").says("state withdraw done")
	a.orchd(2, "remove", "worker2").says("orchd removed it on").neverSays("did you mean")
	a.orchd(0, "run", "join", "target=worker1")
	a.wantNodes("cp1", "spare1", "worker1")
	a.wantStory("worker1 cordon", "worker1 reset", "spare1 join", "worker2 cordon", "worker2 reset", "worker2 poweroff", "worker1 join")

	// The first pre-check to fail ends the others, so the volume must not be a second cause.
	a.mustInject("certificate-expired=cp1")
	for _, args := range [][]string{{"remove", "worker1", "abandon_data=true"}, {"run", "update"}} {
		a.orchd(3, args...).says("front-proxy-client.crt on cp1 expired", "kubeadm certs renew front-proxy-client")
	}
}

func TestRemovalOfDedicatedEtcdHosts(t *testing.T) {
	a := newCluster(t, size(1, 0), func(_ *admin, o *sandbox.Options) { o.EtcdHosts = 2 })
	a.orchd(0, "remove", "etcd1").says("--etcd-servers")
	a.wantMembers("etcd2")
	a.orchd(3, "remove", "etcd2").says("the last etcd member")
	a.orchd(3, "remove", "etcd2", "--force", "--yes").says("the last etcd member")
	a.wantStory("etcd1 reset", "etcd1 poweroff")
}
