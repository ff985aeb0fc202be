package sandbox

import (
	"context"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	corev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/clientcmd"

	"orchd/modules/etcd"
)

// etcd connects to a host's member with the certificates that lie on that host.
func (r rig) etcd(name string) *clientv3.Client {
	read := func(file string) []byte { return []byte(r.run(name, "cat /etc/kubernetes/pki/etcd/"+file)) }
	config, err := etcd.TLSConfig(read("ca.crt"), read("healthcheck-client.crt"), read("healthcheck-client.key"))
	r.must(err)
	client, err := clientv3.New(clientv3.Config{Endpoints: []string{"https://" + r.box.byName[name].endpoint(etcdClientPort)}, TLS: config, Logger: zap.NewNop()})
	r.must(err)
	r.Cleanup(func() { client.Close() })
	return client
}

func (r rig) nodes() corev1.NodeInterface {
	config, err := clientcmd.BuildConfigFromFlags("", r.box.KubeconfigPath())
	r.must(err)
	config.QPS = -1
	return corev1.NewForConfigOrDie(config).Nodes()
}

func (r rig) cordon(name string) {
	_, err := r.nodes().Patch(r.Context(), name, types.MergePatchType, []byte(`{"spec":{"unschedulable":true}}`), metav1.PatchOptions{})
	r.must(err)
}

func TestControlPlaneReboots(t *testing.T) {
	r := start(t, DefaultOptions(), "scheduler-down-after-reboot=cp2", "api-down=cp3")
	_, err := r.etcd("cp2").Put(t.Context(), "key", "kept")
	r.must(err)
	if got := r.component("cp2", 10259); got != http.StatusOK {
		t.Errorf("the scheduler answered %d", got)
	}
	r.reboot("cp2")
	member, bootID := r.etcd("cp2"), r.run("cp2", "cat /proc/sys/kernel/random/boot_id")
	r.eventually("the member has its data", func() bool {
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		reply, err := member.Get(ctx, "key")
		return err == nil && reply.Count == 1
	})
	r.eventually("the Node has the new boot ID", func() bool {
		node, err := r.nodes().Get(t.Context(), "cp2", metav1.GetOptions{})
		return err == nil && node.Status.NodeInfo.BootID+"\n" == bootID
	})
	own := func(name string) int { return r.api("https://" + r.box.byName[name].endpoint(apiPort)) }
	got := []int{r.component("cp2", 10257), r.component("cp2", 10259), own("cp2"), own("cp3"), r.api("")}
	if want := []int{200, 0, 200, 0, 200}; !slices.Equal(got, want) {
		t.Errorf("controller manager, scheduler, two API servers and the balancer answered %v, want %v", got, want)
	}
	report := r.box.Report()
	if !slices.Equal(report.Reboots, []string{"cp2"}) || len(report.Violations) != 1 || !strings.Contains(report.Violations[0], "cp2 was rebooted undrained") {
		t.Errorf("got %s", report.Summary())
	}
}

func TestLossOfQuorumIsSeen(t *testing.T) {
	r := start(t, DefaultOptions(), "etcd-dies-during=cp1", "never-returns=cp1")
	r.cordon("cp1")
	r.orderReboot("cp1")
	r.eventually("the quorum is lost", func() bool {
		return slices.Contains(r.box.Report().Violations, "etcd lost its quorum when cp1 went down")
	})
	if got := r.api(""); got != http.StatusInternalServerError {
		t.Errorf("the API answered %d", got)
	}
	var kinds []string
	for _, event := range r.box.Report().Events {
		kinds = append(kinds, event.Kind)
	}
	if diff := cmp.Diff([]string{EventCordon, EventEtcdStopped, EventReboot}, kinds); diff != "" {
		t.Error(diff)
	}
	if got := r.box.Report().Cordoned; !slices.Equal(got, []string{"cp1"}) {
		t.Errorf("cordoned: %v", got)
	}
}

func TestHostThatIsDownBreaksNoBudget(t *testing.T) {
	r := start(t, Options{ControlPlanes: 1, Workers: 3, Zones: 1, PodsPerNode: 2}, "down=worker2")
	if report := r.box.Report(); report.Kubernetes.Nodes["worker2"].Ready || len(report.Violations) > 0 {
		t.Errorf("worker2 is %+v\n%s", report.Kubernetes.Nodes["worker2"], report.Summary())
	}
}

func TestRemovedMemberDoesNotCount(t *testing.T) {
	r := start(t, Options{ControlPlanes: 1, EtcdHosts: 2, Zones: 1})
	client, leaving := r.etcd("etcd1"), r.box.byName["etcd2"].member
	id := uint64(leaving.live().Server.MemberID())
	r.eventually("the member is removed", func() bool {
		_, _ = client.MemberRemove(t.Context(), id) // etcd refuses for five seconds after its start.
		return r.box.byName["etcd1"].member.isSoleVoter()
	})
	r.run("etcd2", "kubeadm reset -f")
	if report := r.box.Report(); len(report.Violations) > 0 || r.api("") != http.StatusOK {
		t.Errorf("got %s", report.Summary())
	}
}

// A member's ID comes from its URL and the second of the request, and etcd never takes a removed one back.
func TestSpareIsAddedAgainInTheSecondOfItsRemoval(t *testing.T) {
	r := start(t, Options{ControlPlanes: 1, Spares: 1, Zones: 1})
	etcd := r.etcd("cp1")
	for range 3 {
		r.must(r.box.byName["spare1"].member.addAsLearner(t.Context()))
		list, err := etcd.MemberList(t.Context())
		r.must(err)
		if len(list.Members) != 2 {
			t.Fatalf("members: %v", list.Members)
		}
		for _, member := range list.Members {
			if member.IsLearner {
				_, err := etcd.MemberRemove(t.Context(), member.ID)
				r.must(err)
			}
		}
	}
}

func TestConfigIsMergedAsTyped(t *testing.T) {
	dir := t.TempDir()
	extra := filepath.Join(dir, "extra.yaml")
	if err := os.WriteFile(extra, []byte("ssh: {sudo: false}\npillar: {files: [p.yaml], values: {v: 1.30, files: x}}\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	got, err := mergeConfig("ssh: {config: c}\n", extra)
	want := "ssh: {config: c, sudo: false}\npillar: {files: [" + dir + "/p.yaml], values: {v: 1.30, files: x}}\n"
	if err != nil || got != want {
		t.Errorf("got %q, %v\nwant %q", got, err, want)
	}
}
